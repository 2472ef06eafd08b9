// What a final report becomes for the caller: a value, or an error that carries it.

import { GroupAborted, GroupFailed, OutcomeUnknown, SettleError } from "./errors.js";
import type { Job, Report, SettledJob } from "./report.js";

const ABORTS = ["aborted", "deadline", "disconnected"];

function describeEffects({ counts }: Report): string {
  const undone = counts.undone > 0 ? `, ${counts.undone} undone` : "";
  return `${counts.applied} of ${counts.total} jobs are applied${undone}.`;
}

export function judge(report: Report): Report {
  const group = `group ${JSON.stringify(report.key)}`;
  if (report.counts.unknown > 0) {
    throw new OutcomeUnknown(`the outcome of ${report.counts.unknown} of the jobs of ${group} is `
      + `unknown: look at the data, then resolve them. ${describeEffects(report)}`, { report });
  }
  if (report.verdict === "fulfilled") return report;
  const code = report.reason?.code ?? "rejected";
  const why = report.reason?.message ? `${code}: ${report.reason.message}` : code;
  const details = { report, sqlstate: report.reason?.sqlstate ?? undefined };
  throw ABORTS.includes(code)
    ? new GroupAborted(code, `${group} was stopped (${why}). ${describeEffects(report)}`, details)
    : new GroupFailed(code, `${group} failed (${why}). ${describeEffects(report)}`, details);
}

/** An empty list in place of erased jobs would say that nothing ran. */
export function jobsOf(report: Report): Job[] {
  if (!report.erased) return report.jobs;
  throw new SettleError("erased", `group ${JSON.stringify(report.key)} is fulfilled, but `
    + `its jobs' results are no longer kept. ${describeEffects(report)}`, { report });
}

export function winnerOf(report: Report): Job {
  return jobsOf(report).find((job) => job.index === report.winner) as Job;
}

export function settledJob(job: Job): SettledJob {
  return job.state === "fulfilled"
    ? { status: "fulfilled", effect: job.effect, value: job }
    : { status: "rejected", effect: job.effect, reason: job.error };
}

/** `report` is not enumerable, so the value prints and compares as it would without. */
export function withReport<T extends object>(value: T, report: Report): T & { report: Report } {
  return Object.defineProperty(value, "report", { value: report }) as T & { report: Report };
}
