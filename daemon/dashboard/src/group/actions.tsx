// What can be done to a group, and what each says before and after.
import { call } from "../api/rpc";
import type { Job, Report, Shown } from "../api/types";
import { Note, Text } from "../parts/basics";
import { useMayChange } from "../parts/caller";
import { ActionButton, type Draft } from "../parts/dialog";
import { PACE_FIELDS, paceParams, paceText } from "../parts/pace";
import { groupSubject } from "../parts/subject";
import { counted, effectText, hasFailed, isUndoing, reasonText } from "../words";
import { type Consequences, consequencesOf } from "./consequences";

const BRIEFLY = { timeout: "5s", limit: 0 };

function Outcome({ done, report }: { done: string; report: Report }) {
  const { applied, unknown } = report.counts;
  const leftOver = unknown > 0 || (hasFailed(report) && applied > 0);
  const failed = hasFailed(report) && !["aborted", "undone"].includes(report.reason?.code ?? "");
  return (
    <Note tone={leftOver || failed ? "warn" : report.settled ? "good" : "busy"}>
      <strong>{effectText(report)}</strong>
      <p>
        {done} {failed && <Text>{reasonText(report)}</Text>}
      </p>
    </Note>
  );
}

function FollowUps({ of }: { of: Consequences }) {
  return of.hasFollowUps ? (
    <p>When it settles, those of its follow-ups that are then due run too.</p>
  ) : null;
}

function abort({ key, counts }: Report, also: Consequences): Draft {
  const applied = counted(counts.applied, "job");
  return {
    title: `Abort ${key}?`,
    danger: true,
    will: (
      <>
        <p>Running jobs are cancelled on the server, and no more start.</p>
        <p>
          <strong>This is no rollback.</strong> {applied} applied so far.{" "}
          {also.undoesOnRejection
            ? "Applied jobs that have an undo will be undone; the rest stays applied."
            : "What is applied stays applied."}{" "}
          A job whose commit is on its way still commits.
        </p>
        <FollowUps of={also} />
      </>
    ),
    fields: [{ name: "reason", label: "Reason, for the record", hint: "optional" }],
    run: async ({ reason }) => {
      const aborted = await call("abort", { key, limit: 0, ...(reason ? { reason } : {}) });
      const report = await call("wait", { key, ...BRIEFLY }).catch(() => aborted);
      const late = report.reason?.code !== "aborted";
      return (
        <Outcome
          report={report}
          done={late ? "It had its verdict before the abort." : "It is aborted."}
        />
      );
    },
  };
}

async function beginRound(method: "retry" | "undo", { key, round, revision }: Report) {
  const report = await call(method, {
    key,
    round,
    revision,
    timeout: "5s",
    effect: "applied",
    limit: 100,
  });
  const isUndo = report.reason?.code === "undone";
  const failedUndo = report.jobs?.find((job) => job.undo?.error)?.undo?.error;
  const state = report.settled ? "has ended" : "is under way";
  return (
    <>
      {isUndo !== (method === "undo") && (
        <Note tone="bad">Your {method} was not done: somebody else has begun a round first.</Note>
      )}
      {failedUndo && (
        <Note tone="bad">
          An undo failed: <Text>{failedUndo.message ?? ""}</Text>
        </Note>
      )}
      <Outcome
        report={report}
        done={`Round ${report.round}, ${isUndo ? "an undo" : "a retry"}, ${state}.`}
      />
    </>
  );
}

function retry(report: Report, also: Consequences): Draft {
  const { applied, unknown } = report.counts;
  const kept = [
    applied > 0 && `${counted(applied, "job")} applied`,
    unknown > 0 && `${counted(unknown, "job")} whose effect is unknown`,
  ].filter(Boolean);
  return {
    title: `Retry ${report.key}?`,
    will: (
      <>
        <p>Jobs that failed, were cancelled or were undone run again, and change data.</p>
        {kept.length > 0 && <p>Not run again: {kept.join(", and ")}.</p>}
        {also.undoesOnRejection && (
          <p>
            <strong>If it is rejected again, its undos run</strong>, also for jobs that are applied
            now.
          </p>
        )}
        <FollowUps of={also} />
      </>
    ),
    run: () => beginRound("retry", report),
  };
}

function undo(report: Report, also: Consequences): Draft {
  const { applied } = report.counts;
  const staying = also.undoable === null ? null : applied - also.undoable;
  return {
    title: `Undo ${report.key}?`,
    danger: true,
    will: (
      <>
        <p>
          {counted(applied, "job")} applied. Each that has an undo is undone, the latest first. That
          changes data.
        </p>
        {staying === null
          ? also.lacksUndo && (
              <p>
                <strong>Jobs whose statement has no undo stay applied.</strong>
              </p>
            )
          : staying > 0 && (
              <p>
                <strong>{counted(staying, "job")} without an undo will stay applied.</strong>
              </p>
            )}
        <FollowUps of={also} />
      </>
    ),
    run: () => beginRound("undo", report),
  };
}

function pause({ key }: Report): Draft {
  return {
    title: `Pause ${key}?`,
    will: <p>No more jobs start. Running ones finish and commit, and a deadline goes on.</p>,
    run: async () => {
      const report = await call("pause", { key, limit: 0 });
      return <Outcome report={report} done={report.paused ? "It is paused." : "It had ended."} />;
    },
  };
}

function resume(report: Report, paced: boolean): Draft {
  const { key } = report;
  return {
    title: `${report.paused ? "Resume" : "Change the pace of"} ${key}?`,
    will: (
      <p>
        {counted(report.counts.waiting, "waiting job")} will run. Its pace is now:{" "}
        {paceText(report)}. {paced && "Give 0 to lift a limit."}
      </p>
    ),
    fields: paced ? PACE_FIELDS : [],
    run: async (values) => {
      const after = await call("resume", { key, limit: 0, ...paceParams(values, report.paused) });
      return (
        <Outcome
          report={after}
          done={after.settled ? "It has ended." : `Its pace: ${paceText(after)}.`}
        />
      );
    },
  };
}

function passOver({ key, sequence }: Report): Draft {
  return {
    title: `Pass over ${key}?`,
    danger: true,
    will: (
      <p>
        The groups behind it in the sequence <Text>{sequence ?? ""}</Text> run without it, and
        change data. Those straight behind it that were aborted are passed over with it. What it has
        applied stays applied.
      </p>
    ),
    run: async () => {
      const { held, passed } = await call("resume", { sequence, key });
      const next = held ? "Another group now holds the sequence." : "The sequence goes on.";
      const done = `${counted(passed, "group")} passed over. ${next}`;
      return <Outcome report={await call("status", { key, limit: 0 })} done={done} />;
    },
  };
}

export function ResolveButton({ report, job }: { report: Report; job: Job }) {
  const { key, round, sequence } = report;
  const plan = (): Draft => ({
    title: `Resolve job ${job.index} of ${key}`,
    will: (
      <p>
        Settle cannot tell whether this job changed data. Look in the target{" "}
        <Text>{job.target}</Text> first. This records what you found, and cannot be taken back.{" "}
        {sequence && <strong>If it frees the sequence, the groups behind it start at once.</strong>}
      </p>
    ),
    fields: [
      {
        name: "effect",
        label: "What did you find?",
        options: {
          applied: "Its changes are there. It will never run again.",
          none: "None of its changes are there. A retry will run it.",
        },
      },
    ],
    run: async ({ effect }) => (
      <Outcome
        done={`Job ${job.index} is recorded as ${effect === "none" ? "not " : ""}applied.`}
        report={await call("resolve", { key, round, indexes: [job.index], effect, limit: 0 })}
      />
    ),
  });
  return <ActionButton verb="Resolve" subject={groupSubject(report)} plan={plan} />;
}

export function GroupActions({ report, shown }: { report: Report; shown: Shown }) {
  const may = useMayChange(shown.user);
  const isAdmin = useMayChange();
  const { counts, settled, paused } = report;
  const also = consequencesOf(report, shown);
  const paced = !shown.group.atomic;
  const left = counts.rejected + counts.cancelled + counts.undone - counts.unknown;
  const offers: [boolean, string, () => Draft][] = [
    [!settled && !paused, "Pause", () => pause(report)],
    [!settled && paused, "Resume", () => resume(report, paced)],
    [!settled && !paused && paced, "Change pace", () => resume(report, true)],
    [!settled && !isUndoing(report), "Abort", () => abort(report, also)],
    [settled && left > 0 && report.winner === null, "Retry", () => retry(report, also)],
    [settled && also.undoable !== 0, "Undo", () => undo(report, also)],
    [report.holds_sequence && isAdmin, "Pass over", () => passOver(report)],
  ];
  return (
    <>
      {offers.map(
        ([offered, verb, plan]) =>
          may &&
          offered && (
            <ActionButton key={verb} verb={verb} subject={groupSubject(report)} plan={plan} />
          ),
      )}
    </>
  );
}
