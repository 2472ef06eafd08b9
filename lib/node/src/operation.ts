// The requests that serve one call of the application's, and what they may have done so far.

import type { Daemons } from "./daemons.js";
import { isUnauthorized, OutcomeUnknown, SettleError } from "./errors.js";
import { writeJson, writeMembers } from "./json_write.js";
import { has, isSafeToRepeat, onlyReads, waitMs, waitsUntil, type Params } from "./methods.js";
import type { Report } from "./report.js";
import { Attempt, resultOf, type Request, type Transport } from "./transport.js";

// After any other error, the request may have been carried out.
const REFUSALS = ["invalid", "not_found", "key_conflict", "wrong_state", "forbidden", "too_large"];

export function isRefusal(error: unknown): boolean {
  return error instanceof SettleError && REFUSALS.includes(error.code);
}

/** Only a submit's answer says what became of that submit, so a later report takes it over. */
export function continuing(first: Report, later: Report): Report {
  const { replayed, differs, further_targets, correlation_id_unrecorded } = first;
  const unrecorded = correlation_id_unrecorded ? { correlation_id_unrecorded } : {};
  return { ...later, replayed, differs, further_targets, ...unrecorded };
}

export class Operation {
  /** Work may be under way, so no error from here on can say that nothing happened. */
  inDoubt = false;
  lastReport: Report | undefined;

  /** `subject` and `advice` are for the message of an OutcomeUnknown. */
  constructor(private readonly daemons: Daemons, private readonly subject: string,
              private readonly advice: string) {}

  /** The error to give to the application, for the one that ended the operation. */
  explain(error: unknown): unknown {
    if (!this.inDoubt) return error;
    const cause = error instanceof Error ? error.message : String(error);
    return new OutcomeUnknown(`the outcome of ${this.subject} is unknown: ${cause}. ${this.advice}`,
                              { cause: error, lastSeen: this.lastReport });
  }

  /**
   * Calls a method. A wait without a limit is made of short ones, since a silent daemon would look
   * like a slow group, and a proxy would cut it off. `signal` abandons the call.
   */
  async call(method: string, params: Params, signal?: AbortSignal): Promise<unknown> {
    const until = waitsUntil(method, params);
    if (until === undefined || has(params, "timeout") || params.abort_on_disconnect) {
      return this.#send(method, params, signal);
    }
    const timeout = `${this.daemons.pingMs}ms`;
    const { offset, limit, state, effect } = params;
    const first = await this.#send(method, { ...params, timeout }, signal) as Report;
    const rest = { key: first.key, until, timeout, offset, limit, state, effect };
    let report = first;
    while (!report.settled && (until === "settled" || report.verdict === "pending")) {
      this.lastReport = report;
      report = continuing(first, await this.#send("wait", rest, signal) as Report);
    }
    return report;
  }

  #send(method: string, params: Params, signal: AbortSignal | undefined): Promise<unknown> {
    const json = writeJson(writeMembers(params, method === "schedule_add" ? `${method}.` : ""));
    const safe = isSafeToRepeat(method, params);
    const ms = waitMs(method, params);
    const alone = params.abort_on_disconnect === true;
    let sent = false;
    return this.daemons.insist(async (transport) => {
      const attempt = new Attempt();
      let refused = false;
      try {
        const request = this.daemons.request(method, json, alone);
        return await this.#exchange(transport, request, attempt, ms, signal);
      } catch (error) {
        refused = isRefusal(error);
        if (isUnauthorized(error)) attempt.sent = false;
        throw error;
      } finally {
        sent ||= attempt.sent;
        this.inDoubt ||= attempt.sent && !refused && !onlyReads(method);
      }
    }, () => safe || !sent, signal);
  }

  async #exchange(transport: Transport, request: Request, attempt: Attempt, ms: number,
                  signal: AbortSignal | undefined): Promise<unknown> {
    const stopListening = this.daemons.onStop(signal, (why) => attempt.abort(why));
    const answered = this.daemons.expectAnswer(transport, attempt, ms);
    try {
      attempt.signal.throwIfAborted();
      return resultOf(await transport.exchange(request, attempt));
    } finally {
      answered();
      stopListening();
    }
  }
}
