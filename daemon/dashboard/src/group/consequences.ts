// What a group's own definition adds to an action on it.
import type { Report, Shown } from "../api/types";

export interface Consequences {
  /** A rejection runs the undos of its applied jobs. */
  undoesOnRejection: boolean;
  hasFollowUps: boolean;
  /** Some statement has no undo. */
  lacksUndo: boolean;
  /** How many applied jobs have an undo. Null if some may, but not all are on the page. */
  undoable: number | null;
}

export function consequencesOf(
  report: Report,
  { group, entries, amendments }: Shown,
): Consequences {
  const amended = amendments.flatMap((amendment) => amendment.statements);
  const undos = group.jobs.map((entry, index) =>
    Boolean(entry.undo ?? amended.some((later) => later.entry === index && later.undo)),
  );
  const hasUndo = (job: number) =>
    undos[entries.filter(({ first_job }) => first_job <= job).length - 1];
  const applied = (report.jobs ?? []).filter(({ effect }) => effect === "applied");
  const knowsAll = applied.length === report.counts.applied;
  return {
    undoesOnRejection: undos.includes(true) && group.undo_on !== "request",
    hasFollowUps: Boolean(group.then ?? group.catch ?? group.finally),
    lacksUndo: undos.includes(false),
    undoable:
      knowsAll || !undos.includes(true)
        ? applied.filter(({ index }) => hasUndo(index)).length
        : null,
  };
}
