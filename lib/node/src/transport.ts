// What the socket and HTTP have in common.

import { SettleError } from "./errors.js";
import { readJson } from "./json_read.js";

export interface Request {
  id: number;
  json: string;
  /** The daemon acts when the connection closes, so the request may not share one. */
  alone: boolean;
}

export interface Message {
  id?: number | null;
  result?: unknown;
  error?: { message?: string; data?: { code?: string; sqlstate?: string } };
  params?: unknown;
  /** Added by the transport, if it is not 200. */
  httpStatus?: number;
}

/** One try at a request. Aborting it, with a SettleError, makes the transport give it up. */
export class Attempt extends AbortController {
  /** Set by the transport once the request may have reached a daemon. */
  sent = false;
}

/** The way to one daemon. It fails only with SettleErrors, which never hold the token. */
export interface Transport {
  readonly name: string;
  /** The longest that a stream which is well goes without a sign of life. */
  readonly quietMs: number;
  exchange(request: Request, attempt: Attempt): Promise<Message>;
  /** The answer and all that follows it, until the attempt is aborted. `{}` is a sign of life. */
  stream(request: Request, attempt: Attempt): AsyncGenerator<Message, void>;
  close(): void;
}

/** Only the code of a system's error is kept: the rest may hold bytes that were sent. */
export function failureOf(name: string, attempt: Attempt | null, error?: unknown): SettleError {
  if (attempt?.signal.aborted) return attempt.signal.reason as SettleError;
  if (error instanceof SettleError) return error;
  const code = (error as { code?: string } | undefined)?.code ?? "the connection was closed";
  return new SettleError("unavailable", `${name}: ${code}`);
}

export function readMessage(name: string, text: string): Message {
  try {
    // A group from `show` must stay the same work, in which 19.90 and 19.9 differ.
    const message = readJson(text, ["params", "each", "settings"]) as object;
    if ("result" in message || "error" in message || "params" in message) return message as Message;
  } catch {
    // The error below says so without quoting the text.
  }
  throw new SettleError("unavailable", `${name}: the answer is not JSON-RPC`);
}

export function resultOf(message: Message): unknown {
  const { error } = message;
  if (!error) return message.result;
  throw new SettleError(error.data?.code ?? "internal", error.message ?? "the call failed",
                        { sqlstate: error.data?.sqlstate, httpStatus: message.httpStatus });
}

/** The whole lines of a stream of text. */
export async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string, void> {
  let begun = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = begun + (lines[0] ?? "");
    begun = lines.pop() ?? "";
    yield* lines;
  }
}
