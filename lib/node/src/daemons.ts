// The daemons that a client may call: which is next, how long it may be silent, when to give up.

import { performance } from "node:perf_hooks";
import { transportsOf } from "./addresses.js";
import { isUnauthorized, SettleError } from "./errors.js";
import { wholeMs, type Options } from "./options.js";
import { onAbort } from "./signals.js";
import type { Attempt, Request, Transport } from "./transport.js";

const FIRST_BACKOFF_MS = 50;
const BACKOFF_MAX_MS = 2000;
const TIMER_MAX_MS = 2 ** 31 - 1;

export function isPassing(error: unknown): boolean {
  return error instanceof SettleError && ["unavailable", "overloaded"].includes(error.code);
}

export class Daemons {
  readonly #silenceMs: number;
  /** How often a daemon that has nothing to tell is made to answer all the same. */
  readonly pingMs: number;
  readonly #reconnectForMs: number;
  readonly #transports: Transport[];
  readonly #closing = new AbortController();
  #position = 0;
  #lastId = 0;

  constructor(options: Options) {
    this.#silenceMs = wholeMs("silenceMs", options.silenceMs ?? 20_000, 1);
    this.#reconnectForMs = wholeMs("reconnectForMs", options.reconnectForMs ?? 30_000, 0);
    this.pingMs = Math.ceil(this.#silenceMs / 2);
    this.#transports = transportsOf(options, this.pingMs);
  }

  get current(): Transport {
    return this.#transports[this.#position] as Transport;
  }

  request(method: string, paramsJson: string, alone: boolean): Request {
    const id = ++this.#lastId;
    const head = `"jsonrpc":"2.0","id":${id},"method":${JSON.stringify(method)}`;
    return { id, json: `{${head},"params":${paramsJson}}`, alone };
  }

  /** Tells `stop` why, when `signal` fires or the client closes. Returns what stops listening. */
  onStop(signal: AbortSignal | undefined, stop: (why: SettleError) => void): () => void {
    const ends = [
      onAbort(this.#closing.signal, () => stop(new SettleError("closed", "the client is closed"))),
      onAbort(signal, () => stop(
        new SettleError("abandoned", "the call was abandoned", { cause: signal?.reason }))),
    ];
    return () => ends.forEach((end) => end());
  }

  /** Aborts the attempt unless the function that is returned is called in time. */
  expectAnswer(transport: Transport, attempt: Attempt, waitMs: number): () => void {
    const ms = waitMs + this.#silenceMs;
    if (ms > TIMER_MAX_MS) return () => undefined;
    const timer = setTimeout(() => {
      attempt.abort(new SettleError("unavailable", `${transport.name}: no answer for ${ms} ms`));
    }, ms);
    return () => clearTimeout(timer);
  }

  /** Of the calls that fail together on one daemon, only the first moves on. */
  leave(transport: Transport): void {
    if (transport === this.current) this.#position = (this.#position + 1) % this.#transports.length;
  }

  /**
   * Calls `attempt` until it succeeds, the error is a lasting one, `mayRepeat` says no, or the
   * time is up and every daemon has had its turn. One that refuses the token gets no second.
   */
  async insist<T>(attempt: (transport: Transport) => Promise<T>,
                  mayRepeat: () => boolean, signal: AbortSignal | undefined): Promise<T> {
    const untried = new Set(this.#transports);
    const willing = new Set(this.#transports);
    let giveUpAt: number | undefined;
    let backoffMs = FIRST_BACKOFF_MS;
    for (;;) {
      const candidates = untried.size > 0 ? untried : willing;
      while (!candidates.has(this.current)) this.leave(this.current);
      const transport = this.current;
      untried.delete(transport);
      try {
        return await attempt(transport);
      } catch (error) {
        if (isUnauthorized(error)) willing.delete(transport);
        else if (!isPassing(error)) throw error;
        this.leave(transport);
        if (willing.size === 0) throw error;
        giveUpAt ??= performance.now() + this.#reconnectForMs;
        if (!mayRepeat() || (untried.size === 0 && performance.now() >= giveUpAt)) throw error;
      }
      if (untried.size > 0) continue;
      await this.pause(backoffMs * (0.5 + Math.random() / 2), signal);
      backoffMs = Math.min(backoffMs * 2, BACKOFF_MAX_MS);
    }
  }

  async pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
    let timer, stopListening: (() => void) | undefined;
    try {
      await new Promise((resolve, reject) => {
        timer = setTimeout(resolve, ms);
        stopListening = this.onStop(signal, reject);
      });
    } finally {
      clearTimeout(timer);
      stopListening?.();
    }
  }

  close(): void {
    this.#closing.abort();
    for (const transport of this.#transports) transport.close();
  }
}
