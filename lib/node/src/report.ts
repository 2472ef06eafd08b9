// Reports and events. docs/groups.md and docs/protocol.md give the meaning of each field.

import type { Mode } from "./group.js";

export type Verdict = "pending" | "fulfilled" | "rejected";
export type State = "waiting" | "running" | "fulfilled" | "rejected" | "cancelled";
export type Effect = "none" | "pending" | "applied" | "undone" | "unknown";
export type Row = Record<string, unknown>;

export interface Result {
  command: string;
  row_count: number | null;
  columns: string[];
  column_types?: (string | null)[];
  /** PostgreSQL's own text. */
  rows: (string | null)[][];
  truncated: boolean;
}

interface ServerMessage {
  sqlstate: string | null;
  message: string | null;
  detail: string | null;
  hint: string | null;
}

export interface JobError extends ServerMessage {
  code: string;
}

export interface Notice extends ServerMessage {
  severity: string;
}

export interface Job {
  index: number;
  name: string | null;
  target: string;
  job_key: string | null;
  correlation_id: string;
  params: unknown[];
  state: State;
  effect: Effect;
  attempts: number;
  cancel_requested: boolean;
  replayed: boolean;
  revision: number | null;
  remainder?: boolean;
  started_at: string | null;
  ended_at: string | null;
  result: Result | null;
  /** The rows of `result`, by column name and in native types. See also `result.truncated`. */
  rows: Row[];
  notices: Notice[];
  error: JobError | null;
  undo: { state: State; error: JobError | null } | null;
}

export interface Reason {
  code: string;
  message?: string | null;
  job?: number | null;
  sqlstate?: string | null;
  errors?: (JobError & { job: number })[];
}

export interface Report {
  key: string;
  correlation_id: string;
  correlation_id_unrecorded?: boolean;
  mode: Mode;
  queue: string;
  tenant: string | null;
  sequence: string | null;
  priority: number;
  round: number;
  revision: number;
  replayed: boolean;
  differs: string[];
  further_targets: string[];
  /** If set, only the verdict and the counts are left, and `jobs` is empty. */
  erased: "expired" | "forgotten" | null;
  verdict: Verdict;
  settled: boolean;
  winner: number | null;
  reason: Reason | null;
  paused: boolean;
  paused_reason: string | null;
  holds_sequence: boolean;
  follow_ups: string[];
  waiting_for: { code: string; target: string | null; message: string }[];
  concurrency: number | null;
  rate: number | null;
  accepted_at: string;
  run_at: string | null;
  verdict_at: string | null;
  settled_at: string | null;
  counts: Record<"total" | State | "applied" | "undone" | "unknown", number>;
  rows_changed: number | null;
  uncounted: number | null;
  duration_ms: number | null;
  growth: { by: string; rows: number | null; rows_done: number | null } | null;
  jobs: Job[];
  next_offset: number | null;
}

/** An item of `allSettled`. A cancelled job counts as rejected. */
export type SettledJob =
  | { status: "fulfilled"; effect: Effect; value: Job }
  | { status: "rejected"; effect: Effect; reason: JobError | null };

export interface GroupEvent {
  event: "accepted" | "started" | "retrying" | "cancel_requested" | "fulfilled" | "rejected"
    | "cancelled" | "undone" | "reconciled" | "verdict" | "settled";
  at: string;
  key: string;
  correlation_id: string;
  round: number;
  job: number | null;
  undo: boolean | null;
  target: string | null;
  attempt: number | null;
  verdict: Verdict | null;
  effect: Effect | null;
  code: string | null;
  sqlstate: string | null;
  rejected?: number;
}

/** A watch has connected anew, and may have missed events. */
export interface Gap {
  event: "gap";
}
