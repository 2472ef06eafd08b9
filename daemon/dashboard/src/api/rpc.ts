// Calls of the daemon's public methods. Every URL is relative, so a sub-path needs no setting.
import { parse } from "./json";
import type { Methods } from "./types";

const TIMEOUT_MS = 20_000;

/** `code` is the daemon's, or `unreachable` or `signed_out`. */
export class CallError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }

  /** Whether the call may have been carried out all the same. */
  get leavesDoubt(): boolean {
    return ["unreachable", "unavailable", "overloaded", "internal"].includes(this.code);
  }
}

export function asCallError(thrown: unknown): CallError {
  return thrown instanceof CallError ? thrown : new CallError("internal", String(thrown));
}

interface Answer {
  result?: unknown;
  error?: { message: string; data: { code: string } };
}

async function request(path: string, init: RequestInit, timeoutMs: number): Promise<Answer> {
  let status: number;
  let answer: Answer;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  try {
    const response = await fetch(path, { ...init, signal: timeout.signal });
    status = response.status;
    answer = status === 204 ? { result: null } : (parse(await response.text()) as Answer);
  } catch {
    throw new CallError("unreachable", "The daemon does not answer.");
  } finally {
    clearTimeout(timer);
  }
  if (answer.result !== undefined) return answer;
  // A proxy may answer for a daemon that is gone.
  if (answer.error?.data === undefined) throw new CallError("unreachable", `HTTP ${status}`);
  throw new CallError(status === 401 ? "signed_out" : answer.error.data.code, answer.error.message);
}

export async function call<Method extends keyof Methods>(
  method: Method,
  params: Record<string, unknown> = {},
  timeoutMs = TIMEOUT_MS,
): Promise<Methods[Method]> {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const headers = { "Content-Type": "application/json" };
  const answer = await request("rpc", { method: "POST", headers, body }, timeoutMs);
  return answer.result as Methods[Method];
}

export async function signIn(token: string): Promise<void> {
  if (!/^[!-~]+$/.test(token)) {
    throw new CallError("invalid", "A token is one word of plain letters, digits and signs.");
  }
  const headers = { Authorization: `Bearer ${token}` };
  await request("session", { method: "POST", headers }, TIMEOUT_MS);
}

export async function signOut(): Promise<void> {
  await request("session", { method: "DELETE" }, TIMEOUT_MS);
}
