import type { Report } from "./report.js";

interface Details {
  report?: Report | undefined;
  sqlstate?: string | undefined;
  cause?: unknown;
  httpStatus?: number | undefined;
}

/** Any failure of a call. Unless it is one of the subclasses, the call has changed nothing. */
export class SettleError extends Error {
  override name = "SettleError";
  /** The protocol's `data.code`, a report's `reason.code`, or one of the client's own. */
  readonly code: string;
  readonly sqlstate: string | undefined;
  /** The status of an HTTP answer other than 200. */
  readonly httpStatus: number | undefined;
  /** Always a final report. */
  declare readonly report: Report | undefined;

  constructor(code: string, message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.sqlstate = details.sqlstate;
    this.httpStatus = details.httpStatus;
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

/**
 * The data may have changed, or may still. There is a `report` only if the group has settled with
 * an unknown effect. Otherwise `cause` says what prevented an answer.
 */
export class OutcomeUnknown extends SettleError {
  override name = "OutcomeUnknown";
  /** The last report that came. It is out of date: more may have been applied or undone since. */
  declare readonly lastSeen: Report | undefined;

  constructor(message: string, details: Details & { lastSeen?: Report | undefined } = {}) {
    super("outcome_unknown", message, details);
    Object.defineProperty(this, "lastSeen", { value: details.lastSeen });
  }
}

/** The daemon does not know the token, and has done nothing. Another may know it. */
export function isUnauthorized(error: unknown): boolean {
  return error instanceof SettleError && error.httpStatus === 401;
}
