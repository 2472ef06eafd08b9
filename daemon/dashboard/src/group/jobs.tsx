// A page of a group's jobs. Each opens to show its result or its error.
import { write } from "../api/json";
import { useSteady } from "../api/live";
import type { Failure, Job, Report, Result } from "../api/types";
import { Badge, Empty, Facts, Note, Text, Time } from "../parts/basics";
import { Changes } from "../parts/table";
import { counted, duration, instant, number } from "../words";
import { ResolveButton } from "./actions";

const ROWS_MAX = 100;

function FailureView({ of, lead }: { of: Failure; lead: string }) {
  return (
    <Note tone="bad">
      <strong>
        {lead} {of.sqlstate ?? of.code}
      </strong>
      {[of.message, of.detail, of.hint].map(
        (text, index) =>
          text && (
            <p key={index}>
              <Text>{text}</Text>
            </p>
          ),
      )}
    </Note>
  );
}

function Rows({ of }: { of: Result }) {
  return (
    <div className="rows" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {of.columns.map((name, index) => (
              <th key={index}>
                <Text>{name}</Text> <small>{of.column_types[index]}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {of.rows.slice(0, ROWS_MAX).map((row, at) => (
            <tr key={at}>
              {row.map((cell, index) => (
                <td key={index}>
                  {cell === null ? <em className="faint">null</em> : <Text>{cell}</Text>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {(of.truncated || of.rows.length > ROWS_MAX) && (
        <p className="faint">It returned more rows.</p>
      )}
    </div>
  );
}

function gist(job: Job): string {
  if (job.undo?.error) return `Its undo failed: ${job.undo.error.message ?? ""}`;
  if (job.error) return job.error.message ?? job.error.code ?? "";
  const count = job.result?.row_count ?? null;
  const tag = `${job.result?.command ?? ""} ${count === null ? "" : number(count)}`;
  if (job.replayed) return "Applied earlier under its job key, so not run";
  return job.cancel_requested && job.effect === "applied"
    ? `${tag}, committed despite a cancel`
    : tag;
}

function JobView({ job, report, mayChange }: { job: Job; report: Report; mayChange: boolean }) {
  const { started_at: start, ended_at: end } = job;
  return (
    <>
      <details>
        <summary>
          <span className="name">
            {job.index} {job.name && <Text>{job.name}</Text>}
          </span>
          <span>
            <Badge>{job.state}</Badge>
          </span>
          <span>
            <Badge>{job.effect}</Badge>
          </span>
          <span className="gist">
            <Text>{gist(job)}</Text>
          </span>
          <span className="number faint">
            {start && end && duration(instant(end) - instant(start))}
          </span>
        </summary>
        <div className="body">
          {job.error && <FailureView of={job.error} lead="Error" />}
          {job.undo?.error && <FailureView of={job.undo.error} lead="Its undo failed with" />}
          <Facts
            of={{
              Target: job.target,
              Parameters:
                job.params.length > 0 ? (
                  <code>
                    <Text>{write(job.params)}</Text>
                  </code>
                ) : null,
              "Job key": job.job_key,
              "Correlation id": job.correlation_id,
              Attempts: job.attempts,
              Revision: job.revision,
              Started: start && <Time of={start} />,
              Undo: job.undo?.state,
            }}
          />
          {job.result && job.result.columns.length > 0 && <Rows of={job.result} />}
          {job.notices.map((notice, index) => (
            <p key={index} className="faint">
              {notice.severity}: <Text>{notice.message}</Text>
            </p>
          ))}
        </div>
      </details>
      {mayChange && report.settled && job.effect === "unknown" && (
        <div className="job-tools">
          Look at the data, then say what you found. <ResolveButton report={report} job={job} />
        </div>
      )}
    </>
  );
}

export function Jobs({ report, mayChange }: { report: Report; mayChange: boolean }) {
  const steady = useSteady(report.jobs ?? [], (job) => String(job.index));
  if (steady.rows.length === 0) {
    return (
      <Empty title="No job to show">The group has {counted(report.counts.total, "job")}.</Empty>
    );
  }
  return (
    <div className="listing">
      <Changes steady={steady} />
      <div className="jobs-head" aria-hidden="true">
        <span>Job</span>
        <span>State</span>
        <span>Effect</span>
        <span>Result</span>
        <span className="number">Took</span>
      </div>
      <ul className="jobs">
        {steady.rows.map(({ id, item, gone }) => (
          <li key={id} className={gone ? "gone" : undefined}>
            <JobView job={item} report={report} mayChange={mayChange && !gone} />
          </li>
        ))}
      </ul>
    </div>
  );
}
