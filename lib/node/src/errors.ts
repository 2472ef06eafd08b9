import type { Report } from "./report.js";

interface Details {
  report?: Report | undefined;
  sqlstate?: string | undefined;
  cause?: unknown;
}

/** Any failure of a call. Unless it is one of the subclasses, the call has changed nothing. */
export class SettleError extends Error {
  override name = "SettleError";
  /** The protocol's `data.code`, a report's `reason.code`, or one of the client's own. */
  readonly code: string;
  readonly sqlstate: string | undefined;
  declare readonly report: Report | undefined;

  constructor(code: string, message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.sqlstate = details.sqlstate;
    // Not enumerable, so that logging the error does not print every job's parameters and rows.
    Object.defineProperty(this, "report", { value: details.report });
  }
}

/** The group was rejected. Some of its jobs may be applied: the report says which. */
export class GroupFailed extends SettleError {
  override name = "GroupFailed";
  declare readonly report: Report;
}

/** The group was stopped. Some of its jobs may be applied: the report says which. */
export class GroupAborted extends SettleError {
  override name = "GroupAborted";
  declare readonly report: Report;
}

/** The data may have changed, or may still. `report`, if there is one, is the last that came. */
export class OutcomeUnknown extends SettleError {
  override name = "OutcomeUnknown";

  constructor(message: string, details: Details = {}) {
    super("outcome_unknown", message, details);
  }
}
