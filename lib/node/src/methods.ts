// What the client must know of the protocol's methods. One that is not named here counts as
// changing something, and as unsafe to repeat.

export type Params = Readonly<Record<string, unknown>>;

const READING = new Set([
  "wait", "status", "show", "reconcile", "migrations", "list", "trace", "check", "info",
  "actions", "counts", "schedule_next", "schedule_list", "schedule_show",
]);

const REPEATABLE = new Set([
  "submit", "abort", "resolve", "forget", "move", "pause", "amend",
  "schedule_add", "schedule_pause", "schedule_resume", "schedule_remove", "schedule_backfill",
]);

const UNIT_MS: Record<string, number> = { ms: 1, s: 1e3, m: 60e3, h: 3600e3, d: 86400e3 };

export function has(params: Params, name: string): boolean {
  return params[name] !== undefined && params[name] !== null;
}

export function onlyReads(method: string): boolean {
  return READING.has(method);
}

export function isSafeToRepeat(method: string, params: Params): boolean {
  switch (method) {
    case "retry":
    case "undo":
      return has(params, "round");
    case "resume":
      return !has(params, "sequence") || has(params, "key");
    case "schedule_run":
      return has(params, "request_id");
    default:
      return READING.has(method) || REPEATABLE.has(method);
  }
}

/** The moment in a group's life at which the call answers, or undefined if it answers at once. */
export function waitsUntil(method: string, params: Params): unknown {
  if (!["submit", "wait", "retry", "undo"].includes(method)) return undefined;
  const until = params[method === "wait" ? "until" : "wait"] ?? "settled";
  return until === "accepted" ? undefined : until;
}

/** For how long a daemon that is well may leave the call unanswered. */
export function waitMs(method: string, params: Params): number {
  if (waitsUntil(method, params) === undefined) return 0;
  const [, amount, unit = ""] = /^([\d.]+)([a-z]+)$/.exec(String(params.timeout)) ?? [];
  const ms = Number(amount) * (UNIT_MS[unit] ?? NaN);
  return Number.isNaN(ms) ? Infinity : ms;
}
