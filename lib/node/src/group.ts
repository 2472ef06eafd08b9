// The group document. docs/groups.md gives the meaning of each field.

/** A number and a unit, such as "250ms" or "1.5h". */
export type Duration = string;

/**
 * A Date goes as a time in UTC, bytes as a bytea, and any other object or array as JSON.
 * `result()` and its like make the parameters that the daemon fills in.
 */
export type Param = string | number | bigint | boolean | null | object;

export type Mode = "all" | "all_settled" | "race" | "any";

export interface Statement {
  sql?: string;
  call?: string;
  params?: readonly Param[];
}

export interface Attempts {
  target?: string;
  timeout?: Duration;
  retry?: { attempts?: number; backoff?: Duration; max_backoff?: Duration; on?: readonly string[] };
  isolation?: string;
  settings?: Readonly<Record<string, string | number | boolean>>;
}

export interface Entry extends Statement, Attempts {
  script?: string;
  file?: string;
  line?: number;
  name?: string;
  after?: readonly string[];
  each?: readonly (readonly Param[])[];
  range?: Record<"from" | "to" | "step", number | bigint | string> & { time_zone?: string };
  query?: string;
  table?: { name: string; by?: string; chunk?: number };
  repeat?: { max_passes?: number };
  expect_rows?: number | { min?: number; max?: number };
  batch?: number | "auto";
  key?: string;
  migration?: Readonly<Record<string, string | number | boolean>>;
  undo?: Statement;
  read_only?: boolean;
  targets?: readonly string[];
  transactional?: boolean;
}

/** What a group has besides its jobs and its mode. */
export interface GroupFields {
  /** Derive it from the work, such as an order number, and not from the attempt. */
  key: string;
  correlation_id?: string | undefined;
  traceparent?: string | undefined;
  on_verdict?: "cancel" | "continue";
  deadline?: Duration;
  signals?: readonly string[];
  concurrency?: number;
  in_order?: boolean;
  rate?: number;
  hold_while?: string;
  max_wal_rate?: string;
  max_failures?: number;
  atomic?: boolean;
  undo_on?: "rejected" | "request";
  queue?: string;
  tenant?: string;
  sequence?: string;
  on_failure?: "hold" | "continue";
  after?: readonly string[];
  then?: Statement & Attempts;
  catch?: Statement & Attempts;
  finally?: Statement & Attempts;
  webhooks?: readonly string[];
  priority?: number;
  run_at?: string | Date;
  retain?: Duration;
}

export interface Group extends GroupFields {
  jobs: readonly Entry[];
  mode?: Mode;
}
