// The results of the protocol's methods, as far as the pages read them.
import type { Json, Numeric } from "./json";

export type Reach = "none" | "own" | "all";
export type Effect = "none" | "pending" | "applied" | "undone" | "unknown";

export type Counts = Record<
  | "total"
  | "waiting"
  | "running"
  | "fulfilled"
  | "rejected"
  | "cancelled"
  | "applied"
  | "undone"
  | "unknown",
  number
>;

export interface Summary {
  key: string;
  correlation_id: string;
  mode: string;
  queue: string;
  tenant: string | null;
  sequence: string | null;
  priority: number;
  round: number;
  verdict: "pending" | "fulfilled" | "rejected";
  settled: boolean;
  paused: boolean;
  holds_sequence: boolean;
  winner: number | null;
  reason: { code: string; job: number | null; message: string | null } | null;
  counts: Counts;
  rows_changed: Numeric | null;
  duration_ms: number | null;
  accepted_at: string;
  settled_at: string | null;
}

export type Failure = Record<"code" | "sqlstate" | "message" | "detail" | "hint", string | null>;

export interface Result {
  command: string;
  row_count: Numeric | null;
  columns: string[];
  column_types: (string | null)[];
  rows: (string | null)[][];
  truncated: boolean;
}

export interface Job {
  index: number;
  name: string | null;
  target: string;
  job_key: string | null;
  correlation_id: string;
  params: Json[];
  state: string;
  effect: Effect;
  attempts: number;
  cancel_requested: boolean;
  replayed: boolean;
  revision: number | null;
  started_at: string | null;
  ended_at: string | null;
  result: Result | null;
  notices: { severity: string; message: string }[];
  error: Failure | null;
  undo: { state: string; error: Failure | null } | null;
}

export interface Report extends Summary {
  revision: number;
  erased: string | null;
  follow_ups: string[];
  waiting_for: { code: string; target: string | null; message: string }[];
  concurrency: number | null;
  rate: Numeric | null;
  growth: { by: string; rows: number | null; rows_done: number | null } | null;
  jobs?: Job[];
  next_offset: number | null;
}

export interface GroupEvent {
  event: string;
  at: string;
  round: number;
  job: number | null;
  undo: boolean | null;
  verdict: string | null;
  effect: Effect | null;
  code: string | null;
}

export interface Trace extends Report {
  events?: GroupEvent[];
  events_truncated?: boolean;
  now?: string;
}

export interface Statement {
  sql?: string;
  script?: string;
  call?: string;
}

export type Entry = Statement & { name?: string; undo?: Statement } & Record<string, unknown>;

export type Work = {
  jobs: Entry[];
  after?: string[];
  atomic?: boolean;
  undo_on?: string;
} & Partial<Record<"then" | "catch" | "finally", Entry>>;

export interface Bound {
  first_job: number;
  row_count: number;
  targets: string[];
  sql?: string;
  undo_sql?: string;
}

export interface Shown {
  user: string;
  group: Work;
  entries: Bound[];
  amendments: {
    revision: number;
    user: string;
    at: string;
    run_at: string | null;
    guards: Json[];
    statements: (Entry & { entry: number; called_sql?: string })[];
  }[];
  committed: { revision: number; jobs: number }[];
}

export interface Reconciled {
  jobs: (Job & { key: string })[];
  unreachable: { target: string; message: string }[];
  discrepancies: { code: string; key: string | null; message: string }[];
  truncated: boolean;
}

export interface Load {
  groups: number;
  waiting: Numeric;
  running: number;
  oldest_at: string | null;
}

export interface Queue extends Load {
  name: string;
  paused: boolean;
  concurrency: number | null;
  rate: Numeric | null;
  tenant_concurrency: number | null;
  tenant_rate: Numeric | null;
}

export interface Info {
  version: string;
  node: Numeric | null;
  now: string;
  healthy: boolean;
  caller: { name: string; user: string; reads: Reach; changes: Reach };
  database: { connected: boolean; message: string | null };
  targets: { name: string; state: string; message: string | null; busy: number }[];
  webhooks: { name: string; backlog: number; message: string | null }[];
}

export interface Activity extends Info {
  nodes: { id: Numeric; host: string; pid: number; started_at: string; heartbeat_at: string }[];
  queues: Queue[];
  tenants?: (Load & { queue: string; tenant: string })[];
  waiting: { key: string; waiting_for: Report["waiting_for"] }[];
  held_sequences: { sequence: string; key: string; held_since: string; groups_behind: number }[];
}

export interface Step {
  at: string;
  fulfilled: number;
  rejected: number;
  failed_groups: number;
  mean_wait_ms: Numeric | null;
  longest_wait_ms: Numeric | null;
}

export interface Slot {
  slot: string;
  last_slot: string | null;
  slots: number | null;
  cause: string;
  state: string;
  reason: string | null;
  message: string | null;
  key: string | null;
  recorded_at: string;
}

export interface Schedule {
  name: string;
  user: string;
  description: string | null;
  time_zone: string;
  catch_up: string;
  overlap: string;
  expect_every: string | null;
  paused: boolean;
  paused_reason: string | null;
  note: string | null;
  problem: string | null;
  next_slot: string | null;
  last_success_at: string | null;
  failures: number;
  overdue: boolean;
  running: number;
  queued: number;
  changed_at: string;
}

export interface Action {
  at: string;
  caller: string;
  method: string;
  kind: "group" | "queue" | "schedule";
  subject: string;
  detail: Record<string, Json>;
}

export interface MigrationFile {
  version: string | null;
  name: string;
  checksum: string;
}

export interface Histories {
  targets: {
    target: string;
    error: string | { message: string } | null;
    tenants: {
      schema: string | null;
      has_history: boolean;
      applied: string | null;
      unfinished: MigrationFile[];
    }[];
  }[];
  applied: Record<string, MigrationFile[]>;
}

export interface Methods {
  info: Activity;
  list: { groups: (Summary & { user: string })[]; next_cursor: string | null };
  trace: Trace;
  show: Shown;
  reconcile: Reconciled;
  counts: { steps: Step[] };
  actions: { actions: Action[] };
  migrations: Histories;
  status: Report;
  wait: Report;
  abort: Report;
  retry: Report;
  undo: Report;
  resolve: Report;
  pause: Report;
  resume: Report & { held: boolean; passed: number };
  schedule_list: { schedules: Schedule[]; next_cursor: string | null };
  schedule_show: Schedule & { local_times: string[]; group: Work; record: Slot[] };
  schedule_pause: Schedule;
  schedule_resume: Schedule;
  schedule_run: Slot;
}
