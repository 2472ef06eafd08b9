// A stream of events that outlives its connections.

import { isPassing, type Daemons } from "./daemons.js";
import { SettleError } from "./errors.js";
import type { Gap, GroupEvent } from "./report.js";
import { Attempt, failureOf, resultOf, type Message, type Transport } from "./transport.js";

const RECONNECT_MS = 50;

/** One watch on one connection. */
class Subscription {
  readonly #attempt = new Attempt();
  readonly #messages: AsyncGenerator<Message, void>;
  readonly #stopListening: () => void;

  constructor(private readonly daemons: Daemons, readonly transport: Transport,
              filterJson: string, signal: AbortSignal | undefined) {
    this.#stopListening = daemons.onStop(signal, (why) => this.#attempt.abort(why));
    this.#messages = transport.stream(daemons.request("watch", filterJson, true), this.#attempt);
  }

  /** The next message that is more than a sign of life. */
  async next(waitMs: number): Promise<Message> {
    for (;;) {
      this.#attempt.signal.throwIfAborted();
      const answered = this.daemons.expectAnswer(this.transport, this.#attempt, waitMs);
      const { value } = await this.#messages.next().finally(answered);
      if (!value) throw failureOf(this.transport.name, this.#attempt);
      if (resultOf(value) ?? value.params) return value;
    }
  }

  close(): void {
    this.#stopListening();
    this.#attempt.abort(new SettleError("closed", "the watch has ended"));
  }
}

export class Watch implements AsyncIterableIterator<GroupEvent | Gap> {
  readonly #ending = new AbortController();
  readonly #stopListening: () => void;
  #subscription: Subscription | undefined;

  constructor(private readonly daemons: Daemons, private readonly filterJson: string,
              signal: AbortSignal | undefined) {
    this.#stopListening = daemons.onStop(signal, () => this.#ending.abort());
  }

  async open(): Promise<this> {
    try {
      await this.#subscribe();
      return this;
    } catch (error) {
      await this.return();
      throw error;
    }
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<GroupEvent | Gap, undefined>> {
    try {
      return { done: false, value: await this.#nextEvent() };
    } catch (error) {
      const wasEnded = this.#ending.signal.aborted;
      const end = await this.return();
      if (wasEnded) return end;
      throw error;
    }
  }

  return(): Promise<IteratorReturnResult<undefined>> {
    this.#stopListening();
    this.#ending.abort();
    this.#subscription?.close();
    return Promise.resolve({ done: true, value: undefined });
  }

  async #nextEvent(): Promise<GroupEvent | Gap> {
    const subscription = this.#subscription as Subscription;
    try {
      return (await subscription.next(subscription.transport.quietMs)).params as GroupEvent;
    } catch (error) {
      if (!isPassing(error)) throw error;
    }
    subscription.close();
    this.daemons.leave(subscription.transport);
    await this.daemons.pause(RECONNECT_MS, this.#ending.signal);
    await this.#subscribe();
    return { event: "gap" };
  }

  #subscribe(): Promise<void> {
    const { signal } = this.#ending;
    return this.daemons.insist(async (transport) => {
      const subscription = new Subscription(this.daemons, transport, this.filterJson, signal);
      this.#subscription = subscription;
      await subscription.next(0).catch((error: unknown) => {
        subscription.close();
        throw error;
      });
    }, () => true, signal);
  }
}
