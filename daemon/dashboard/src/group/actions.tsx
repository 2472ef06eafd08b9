// What can be done to a group, and what each says before and after.
import { call } from "../api/rpc";
import type { Job, Report, Shown } from "../api/types";
import { Note, Text } from "../parts/basics";
import { useMayChange } from "../parts/caller";
import { ActionButton, type Plan } from "../parts/dialog";
import { PACE_FIELDS, paceParams, paceText } from "../parts/pace";
import { counted, effectText, hasFailed, reasonText } from "../words";

type Draft = Omit<Plan, "verb">;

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

function abort({ key, counts }: Report, hasUndo: boolean): Draft {
  const applied = counted(counts.applied, "job");
  return {
    title: `Abort ${key}?`,
    danger: true,
    will: (
      <>
        <p>Running jobs are cancelled on the server, and no more start.</p>
        <p>
          <strong>This is no rollback.</strong> {applied} applied so far.{" "}
          {hasUndo
            ? "Undos that are due on a rejection will run; the rest stays applied."
            : "What is applied stays applied."}{" "}
          A job whose commit is on its way still commits.
        </p>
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

async function beginRound(method: "retry" | "undo", { key, round }: Report) {
  const report = await call(method, { key, round, ...BRIEFLY });
  const state = report.settled ? "has ended" : "is under way";
  // Somebody else may have begun a round since the page was read.
  const isUndo = report.reason?.code === "undone";
  return (
    <Outcome
      report={report}
      done={`Round ${report.round}, ${isUndo ? "an undo" : "a retry"}, ${state}.`}
    />
  );
}

function retry(report: Report): Draft {
  const { applied, unknown } = report.counts;
  return {
    title: `Retry ${report.key}?`,
    will: (
      <>
        <p>Jobs that failed, were cancelled or were undone run again, and change data.</p>
        <p>
          Not run again: {counted(applied, "job")} applied
          {unknown > 0 && `, and ${counted(unknown, "job")} whose effect is unknown`}.
        </p>
      </>
    ),
    run: () => beginRound("retry", report),
  };
}

function undo(report: Report, without: number): Draft {
  return {
    title: `Undo ${report.key}?`,
    danger: true,
    will: (
      <>
        <p>
          {counted(report.counts.applied, "job")} applied. The undo of each runs, the latest first,
          and changes data.
        </p>
        {without > 0 && (
          <p>
            <strong>{counted(without, "statement")} without an undo:</strong> those jobs stay
            applied.
          </p>
        )}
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
        {counted(report.counts.waiting, "waiting job")} will run, also if the group is paused. Its
        pace is now: {paceText(report)}. {paced && "Give 0 to lift a limit."}
      </p>
    ),
    fields: paced ? PACE_FIELDS : [],
    run: async (values) => {
      const after = await call("resume", { key, limit: 0, ...paceParams(values) });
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
        change data. What it has applied stays applied.
      </p>
    ),
    run: async () => {
      const { held } = await call("resume", { sequence, key });
      const done = held ? "Another group now holds the sequence." : "The sequence goes on.";
      return <Outcome report={await call("status", { key, limit: 0 })} done={done} />;
    },
  };
}

export function ResolveButton({ report: { key }, job }: { report: Report; job: Job }) {
  const plan = (): Draft => ({
    title: `Resolve job ${job.index} of ${key}`,
    will: (
      <p>
        Settle cannot tell whether this job changed data. Look in the target{" "}
        <Text>{job.target}</Text> first. This only records what you found, and cannot be taken back.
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
        report={await call("resolve", { key, indexes: [job.index], effect, limit: 0 })}
      />
    ),
  });
  return <ActionButton verb="Resolve" plan={plan} />;
}

export function GroupActions({ report, shown }: { report: Report; shown: Shown }) {
  const may = useMayChange(shown.user);
  const isAdmin = useMayChange();
  const { counts, settled, paused } = report;
  const entries = shown.group.jobs;
  const amended = shown.amendments.flatMap((amendment) => amendment.statements);
  const undoable = entries.filter(
    (entry, index) => entry.undo ?? amended.some((new_) => new_.entry === index && new_.undo),
  ).length;
  const paced = !shown.group.atomic;
  const left = counts.rejected + counts.cancelled + counts.undone - counts.unknown;
  const offers: [boolean, string, () => Draft][] = [
    [!settled && !paused, "Pause", () => pause(report)],
    [!settled && paused, "Resume", () => resume(report, paced)],
    [!settled && !paused && paced, "Change pace", () => resume(report, true)],
    [!settled, "Abort", () => abort(report, undoable > 0)],
    [settled && left > 0 && report.winner === null, "Retry", () => retry(report)],
    [
      settled && counts.applied > 0 && undoable > 0,
      "Undo",
      () => undo(report, entries.length - undoable),
    ],
    [report.holds_sequence && isAdmin, "Pass over", () => passOver(report)],
  ];
  return (
    <>
      {offers.map(
        ([offered, verb, plan]) =>
          may && offered && <ActionButton key={verb} verb={verb} plan={plan} />,
      )}
    </>
  );
}
