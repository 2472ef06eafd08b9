import { SettleError } from "./errors.js";

const DAY_MS = 86_400_000;

export interface Options {
  /**
   * A daemon's URL or socket path, or several to try in turn.
   * By default SETTLE_URL, SETTLE_SOCKET or /run/settle/settle.sock.
   */
  address?: string | readonly string[] | undefined;
  /** For HTTP. By default SETTLE_TOKEN, or what is in SETTLE_TOKEN_FILE. */
  token?: string | undefined;
  tokenFile?: string | undefined;
  /** The certificates to trust in place of Node.js's own. By default SETTLE_CA_FILE. */
  caFile?: string | undefined;
  /** Send the token unencrypted even to another host. By default SETTLE_PLAIN_HTTP. */
  plainHttp?: boolean | undefined;
  /** How late an answer may be before its daemon counts as silent. By default 20,000. */
  silenceMs?: number | undefined;
  /** For how long after its first failure a request is repeated. By default 30,000. */
  reconnectForMs?: number | undefined;
  /** How long to wait for the final report once an abort is confirmed. By default 10,000. */
  abortTimeoutMs?: number | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
}

export interface WaitOptions extends CallOptions {
  /** What `file` returned. The wait then fails if that request was refused. */
  request?: bigint | undefined;
}

export interface WatchFilter {
  key?: string;
  correlation_id?: string;
  queue?: string;
  events?: readonly string[];
}

/** What an option must be, and the test for it. */
type Kind = readonly [string, (value: unknown) => boolean];
type Kinds<T> = Record<keyof T, Kind>;

const isString = (value: unknown): boolean => typeof value === "string";
const STRING: Kind = ["a string", isString];
const NUMBER: Kind = ["a number", (value) => typeof value === "number"];

export const CLIENT_OPTIONS: Kinds<Options> = {
  address: ["a string or an array of them", (value) => [value].flat().every(isString)],
  token: STRING,
  tokenFile: STRING,
  caFile: STRING,
  plainHttp: ["true or false", (value) => typeof value === "boolean"],
  silenceMs: NUMBER,
  reconnectForMs: NUMBER,
  abortTimeoutMs: NUMBER,
};

export const CALL_OPTIONS: Kinds<CallOptions> = { signal: ["an AbortSignal", isSignal] };

export const WAIT_OPTIONS: Kinds<WaitOptions> = {
  ...CALL_OPTIONS,
  request: ["what file returned", (value) => typeof value === "bigint" || Number.isInteger(value)],
};

function isSignal(value: unknown): boolean {
  return typeof value === "object" && value !== null && "aborted" in value
    && "addEventListener" in value;
}

/** Refuses what would look like an object without members. */
export function checkObject(name: string, value: unknown): void {
  if (isSignal(value)) {
    throw new SettleError("invalid", `${name}: is an AbortSignal; give the options { signal }`);
  }
  if (Object.prototype.toString.call(value) !== "[object Object]") {
    throw new SettleError("invalid", `${name}: must be a plain object`);
  }
}

export function checkOptions(options: object, kinds: Record<string, Kind>): void {
  checkObject("options", options);
  for (const [name, value] of Object.entries(options)) {
    const kind = Object.hasOwn(kinds, name) ? kinds[name] : undefined;
    if (!kind) {
      const known = Object.keys(kinds).join(", ");
      throw new SettleError("invalid", `${name}: is not an option; this call takes ${known}`);
    }
    const [description, fits] = kind;
    if (value !== undefined && !fits(value)) {
      throw new SettleError("invalid", `${name}: must be ${description}`);
    }
  }
}

export function wholeMs(name: string, ms: number, least: number): number {
  if (ms >= least && ms <= DAY_MS) return Math.ceil(ms);
  throw new SettleError("invalid", `${name}: must be from ${least} to ${DAY_MS}`);
}
