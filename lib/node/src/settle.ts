import { Daemons } from "./daemons.js";
import { SettleError } from "./errors.js";
import { file, type Connection } from "./file.js";
import type { Entry, Group, GroupFields, Mode } from "./group.js";
import { writeJson } from "./json_write.js";
import { isSafeToRepeat } from "./methods.js";
import { Operation } from "./operation.js";
import {
  CALL_OPTIONS, checkObject, checkOptions, CLIENT_OPTIONS, WAIT_OPTIONS, wholeMs,
  type CallOptions, type Options, type WaitOptions, type WatchFilter,
} from "./options.js";
import { jobsOf, judge, settledJob, winnerOf, withReport } from "./outcome.js";
import { revive } from "./references.js";
import type { Gap, GroupEvent, Job, Report, SettledJob } from "./report.js";
import { Run } from "./run.js";
import { readRows } from "./values.js";
import { Watch } from "./watch.js";

export type Reported<T> = T & { readonly report: Report };
export type GroupOptions = GroupFields & CallOptions;

function addRows(report: Report | undefined): void {
  for (const job of report?.jobs ?? []) job.rows = readRows(job.result);
}

/** A client of one or more daemons. It connects when it is first used, and needs no closing. */
export class Settle {
  readonly #daemons: Daemons;
  readonly #abortTimeoutMs: number;

  constructor(options: Options = {}) {
    checkOptions(options, CLIENT_OPTIONS);
    this.#daemons = new Daemons(options);
    this.#abortTimeoutMs = wholeMs("abortTimeoutMs", options.abortTimeoutMs ?? 10_000, 0);
  }

  /**
   * Runs a group until it has settled, and resolves with its whole report if it is fulfilled.
   * `signal` aborts the group on the server. The call still waits to learn what was applied.
   */
  async run(group: Group, options: CallOptions = {}): Promise<Report> {
    checkOptions(options, CALL_OPTIONS);
    return this.#follow(group.key, options, (run) => run.submit(group));
  }

  /** Like `run`, for a group that is already submitted or filed. `signal` aborts it too. */
  async wait(key: string, options: WaitOptions = {}): Promise<Report> {
    checkOptions(options, WAIT_OPTIONS);
    return this.#follow(key, options, (run) => run.wait(options.request));
  }

  /** Resolves with the jobs in their order, if all are fulfilled. */
  async all(jobs: Iterable<Entry>, options: GroupOptions): Promise<Reported<Job[]>> {
    const report = await this.#runAs("all", jobs, options);
    return withReport([...jobsOf(report)], report);
  }

  /** Resolves with how each job ended, well or not. */
  async allSettled(jobs: Iterable<Entry>, options: GroupOptions): Promise<Reported<SettledJob[]>> {
    const report = await this.#runAs("all_settled", jobs, options);
    return withReport(jobsOf(report).map(settledJob), report);
  }

  /** Resolves with the first job to end, if it is fulfilled. By default no other commits. */
  async race(jobs: Iterable<Entry>, options: GroupOptions): Promise<Reported<Job>> {
    const report = await this.#runAs("race", jobs, options);
    return withReport({ ...winnerOf(report) }, report);
  }

  /** Resolves with the first job that is fulfilled. By default no other commits. */
  async any(jobs: Iterable<Entry>, options: GroupOptions): Promise<Reported<Job>> {
    const report = await this.#runAs("any", jobs, options);
    return withReport({ ...winnerOf(report) }, report);
  }

  /** Files a group in the transaction of `connection`. It runs if that commits. */
  file(connection: Connection, group: Group, ...more: never[]): Promise<bigint> {
    return file(connection, group, ...more);
  }

  /** Calls any method, and gives its result as it is. `signal` abandons the call, not the work. */
  async call<T = unknown>(method: string, params: object = {},
                          options: CallOptions = {}): Promise<T> {
    if (method === "watch") throw new SettleError("invalid", "for events, use watch()");
    checkObject("params", params);
    checkOptions(options, CALL_OPTIONS);
    const given = { ...params };
    const operation = new Operation(this.#daemons, `the call of ${method}`,
      isSafeToRepeat(method, given)
        ? "It is safe to call it again."
        : "It is not safe to repeat: first look whether it was carried out.");
    try {
      const answer = await operation.call(method, given, options.signal);
      if (["show", "schedule_show"].includes(method)) revive((answer as { group: unknown }).group);
      return answer as T;
    } catch (error) {
      addRows(operation.lastReport);
      throw operation.explain(error);
    }
  }

  /** Resolves once the daemon is watching. `signal`, or leaving the loop, ends the events. */
  async watch(filter: WatchFilter = {},
              options: CallOptions = {}): Promise<AsyncIterableIterator<GroupEvent | Gap>> {
    checkObject("filter", filter);
    checkOptions(options, CALL_OPTIONS);
    return new Watch(this.#daemons, writeJson(filter), options.signal).open();
  }

  /** Ends the calls in progress, whose groups go on, and refuses new ones. */
  close(): void {
    this.#daemons.close();
  }

  #runAs(mode: Mode, jobs: Iterable<Entry>, options: GroupOptions): Promise<Report> {
    checkObject("options", options);
    const { signal, ...fields } = options;
    const taken = ["mode", "jobs"].find((name) => name in fields);
    if (taken) throw new SettleError("invalid", `${taken}: is not an option; this call sets it`);
    return this.run({ ...fields, mode, jobs: [...jobs] }, { signal });
  }

  async #follow(key: string, { signal }: CallOptions,
                begin: (run: Run) => Promise<Report>): Promise<Report> {
    const operation = new Operation(this.#daemons, `group ${JSON.stringify(key)}`,
      "Its jobs may have committed, or may still. To find out, repeat the call with the same key.");
    let report;
    try {
      report = await begin(new Run(operation, key, signal, this.#abortTimeoutMs));
    } catch (error) {
      addRows(operation.lastReport);
      throw operation.explain(error);
    }
    addRows(report);
    return judge(report);
  }
}
