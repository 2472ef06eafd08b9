// Numbers, times and outcomes as text.
import type { Numeric } from "./api/json";
import type { Action, Summary } from "./api/types";

/** With every digit. */
export function number(value: Numeric): string {
  return String(value).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
}

export function counted(count: Numeric, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (ms < 1000) return `${ms < 10 ? ms.toFixed(1) : ms.toFixed(0)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  if (hours < 48) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} days`;
}

/** Milliseconds since 1970, with the microseconds that Date drops. */
export function instant(time: string): number {
  return Date.parse(time) + Number(`0.${/\.\d{3}(\d+)/.exec(time)?.[1] ?? "0"}`);
}

export function clock(time: string): string {
  const date = new Date(time);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const day = date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year });
  return `${day} ${date.toLocaleTimeString("en-GB")}`;
}

export function hasFailed(group: Summary): boolean {
  const { rejected, cancelled } = group.counts;
  const incomplete = group.mode === "all_settled" && rejected + cancelled > 0;
  return group.verdict === "rejected" || incomplete;
}

/** What has happened to the data, in one or two sentences. */
export function effectText({ counts, settled }: Summary): string {
  const of = `${number(counts.applied)} of ${counted(counts.total, "job")}`;
  const verb = counts.applied === 1 ? "is" : "are";
  const open = !settled || counts.unknown > 0;
  const parts = [
    counts.applied > 0
      ? settled
        ? `${of} ${verb} applied.`
        : `${counted(counts.applied, "job")} ${verb} applied so far.`
      : `Nothing is ${open ? "known to be " : ""}applied${settled ? "" : " so far"}.`,
  ];
  if (counts.undone > 0) parts.push(`${counted(counts.undone, "job")} undone.`);
  if (counts.unknown > 0) {
    parts.push(`${counted(counts.unknown, "job")} may or may not have changed data.`);
  }
  if (!settled) parts.push("This can still change.");
  return parts.join(" ");
}

const REASONS: Record<string, string | undefined> = {
  all_rejected: "No job succeeded",
  aborted: "Aborted",
  deadline: "The deadline passed",
  disconnected: "Its caller went away",
  max_failures: "Too many jobs failed",
  dependency: "A group before it did not succeed",
  undone: "An undo was asked for",
};

export function reasonText({ reason, counts, verdict }: Summary): string {
  if (!reason) {
    const short = counts.rejected + counts.cancelled;
    return short > 0 && verdict === "fulfilled" ? `${counted(short, "job")} did not succeed.` : "";
  }
  const head =
    reason.job === null ? (REASONS[reason.code] ?? reason.code) : `Job ${reason.job} failed`;
  return reason.message && reason.code !== "undone" ? `${head}: ${reason.message}` : head;
}

export function actionText({ method, detail }: Action): string {
  if (detail.passed_over) return "pass over";
  const paces = "rate" in detail || "concurrency" in detail;
  return paces ? "set the pace" : method.replace("schedule_", "");
}

/** Its jobs have all ended, so what keeps it open is their undos. */
export function isUndoing({ settled, verdict, counts }: Summary): boolean {
  return (
    !settled &&
    verdict === "rejected" &&
    counts.waiting + counts.running === 0 &&
    counts.applied > 0
  );
}
