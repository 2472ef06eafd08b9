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

export function wholeMs(name: string, ms: number, least: number): number {
  if (ms >= least && ms <= DAY_MS) return Math.ceil(ms);
  throw new SettleError("invalid", `${name}: must be from ${least} to ${DAY_MS}`);
}
