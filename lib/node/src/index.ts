export { pgArray } from "./arrays.js";
export { GroupAborted, GroupFailed, OutcomeUnknown, SettleError } from "./errors.js";
export { file, type Connection } from "./file.js";
export type { Duration, Entry, Group, GroupFields, Mode, Param, Statement } from "./group.js";
export { ExactNumber } from "./json_read.js";
export type { CallOptions, Options, WaitOptions, WatchFilter } from "./options.js";
export type {
  Effect, Gap, GroupEvent, Job, JobError, Notice, Reason, Report, Result, Row, SettledJob, State,
  Verdict,
} from "./report.js";
export { groupValue, param, result, scheduleValue, type Reference } from "./references.js";
export { Settle, type GroupOptions, type Reported } from "./settle.js";
export { Timestamp } from "./timestamp.js";
