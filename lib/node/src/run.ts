// Takes a group from its submit to its final report, and aborts it when the signal fires.

import { randomUUID } from "node:crypto";
import { SettleError } from "./errors.js";
import type { Group } from "./group.js";
import { writeMembers } from "./json_write.js";
import type { Params } from "./methods.js";
import { continuing, isRefusal, type Operation } from "./operation.js";
import type { Report } from "./report.js";

const SIGNALS_MAX = 100;
// The daemon takes 4,096 bytes, and a character has up to three.
const REASON_LENGTH_MAX = 1000;
const PAGE_JOBS = 10_000;
const READINGS_MAX = 3;
// By its code alone, a filed group that was forbidden looks like a caller who may not ask.
const FILED_AND_REFUSED = /^the group ".*" was filed from SQL, and refused: /s;

function isAbandoned(error: unknown): boolean {
  return error instanceof SettleError && error.code === "abandoned";
}

/** Text that the daemon cannot refuse: a refused abort would leave the group running. */
function reasonOf(signal: AbortSignal | undefined): string | undefined {
  const given: unknown = signal?.reason;
  const text = typeof given === "string" ? given : (given as Partial<Error> | null)?.message;
  if (typeof text !== "string") return undefined;
  return text.slice(0, REASON_LENGTH_MAX).replace(/[\0\p{Surrogate}]/gu, "\ufffd");
}

function areOfOneReport(first: Report, page: Report): boolean {
  return page.settled && page.erased === first.erased && page.round === first.round
    && page.accepted_at === first.accepted_at && page.counts.unknown === first.counts.unknown;
}

export class Run {
  constructor(private readonly operation: Operation, private readonly key: string,
              private readonly signal: AbortSignal | undefined,
              private readonly abortTimeoutMs: number) {}

  async submit(group: Group): Promise<Report> {
    const document = writeMembers(group);
    const signals = Array.isArray(group.signals) ? [...group.signals as string[]] : [];
    // An abort goes by key, so it must wait for proof that the key stands for this work.
    const wait = this.signal ? "accepted" : "settled";
    let first;
    try {
      first = await this.#ask("submit", { group: document, wait }, this.signal);
    } catch (error) {
      if (!isAbandoned(error)) throw error;
      first = await this.#submitAborted(document, signals);
    }
    return continuing(first, await this.#finish(first));
  }

  /** For a group that was submitted or filed elsewhere. */
  async wait(request: bigint | undefined): Promise<Report> {
    let first;
    try {
      // The signal is not passed on, since a filed group cannot be aborted before it is taken up.
      first = await this.#ask("wait", {
        key: this.key, request, filed: true, timeout: this.signal && "1ms",
      });
    } catch (error) {
      this.operation.inDoubt = this.operation.lastReport !== undefined || !this.#isDefinite(error);
      throw error;
    }
    this.operation.inDoubt = true;
    return this.#finish(first);
  }

  /** Whether an error of `wait` is about the group or the arguments, and not about the way in. */
  #isDefinite(error: unknown): boolean {
    if (!(error instanceof SettleError) || error.httpStatus !== undefined) return false;
    if (FILED_AND_REFUSED.test(error.message)) return true;
    // A group that is yet to be committed would escape the abort.
    if (error.code === "not_found") return !this.signal?.aborted;
    return ["invalid", "key_conflict"].includes(error.code);
  }

  async #ask(method: string, params: Params, signal?: AbortSignal): Promise<Report> {
    return this.operation.lastReport = await this.operation.call(method, params, signal) as Report;
  }

  /**
   * The signal fired before the accept. An abort by key could find nothing while a submit is still
   * on its way, or find other work. So the group is submitted once more, naming a server signal
   * that is already aborted. If this submit is the first to arrive, the group is stored and never
   * starts, and a late one only replays that. If not, it attaches to the group that was first.
   */
  async #submitAborted(document: object, signals: string[]): Promise<Report> {
    const earlierDoubt = this.operation.inDoubt;
    const signal = `abort-${randomUUID()}`;
    const group = { ...document, signals: [...signals.slice(0, SIGNALS_MAX - 1), signal] };
    this.operation.inDoubt = true;
    await this.operation.call("abort", { signal, reason: reasonOf(this.signal) });
    this.operation.inDoubt = earlierDoubt;
    try {
      const report = await this.#ask("submit", { group, wait: "accepted" });
      return { ...report, differs: report.differs.filter((field) => field !== "signals") };
    } catch (error) {
      this.operation.inDoubt ||= !isRefusal(error);
      throw error;
    }
  }

  async #settle(): Promise<Report> {
    const { key } = this;
    try {
      return await this.#ask("wait", { key }, this.signal);
    } catch (error) {
      if (!isAbandoned(error)) throw error;
    }
    let report = await this.#ask("abort", { key, reason: reasonOf(this.signal) });
    const timeout = `${this.abortTimeoutMs}ms`;
    if (!report.settled) report = await this.#ask("wait", { key, timeout });
    if (report.settled) return report;
    throw new SettleError("timeout", `it is aborted, but has not settled after ${timeout}`);
  }

  async #finish(first: Report): Promise<Report> {
    for (let reading = 0; reading < READINGS_MAX; reading++) {
      const settled = reading === 0 && first.settled ? first : await this.#settle();
      const whole = await this.#withAllJobs(settled);
      if (whole) return whole;
    }
    throw new SettleError("wrong_state", "its report kept changing while it was read");
  }

  /** Null if a retry, an undo, a resolve or a forget came between two pages. */
  async #withAllJobs(first: Report): Promise<Report | null> {
    const pages = [first];
    for (let offset = first.next_offset; typeof offset === "number";) {
      const params = { key: this.key, offset, limit: PAGE_JOBS };
      const page = await this.operation.call("status", params).catch((error: unknown) => {
        if (error instanceof SettleError && error.code === "wrong_state") return null;
        throw error;
      }) as Report | null;
      if (!page || !areOfOneReport(first, page)) return null;
      pages.push(page);
      offset = page.next_offset;
    }
    const jobs = first.erased ? [] : pages.flatMap((page) => page.jobs);
    return { ...first, jobs, next_offset: null };
  }
}
