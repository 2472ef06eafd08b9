// JSON-RPC on a Unix socket. Calls share one connection.

import { connect, type Socket } from "node:net";
import type { SettleError } from "./errors.js";
import { onAbort } from "./signals.js";
import { failureOf, linesOf, readMessage } from "./transport.js";
import type { Attempt, Message, Request, Transport } from "./transport.js";

const PING = '{"jsonrpc":"2.0","id":0,"method":"info"}\n';

interface Pending {
  resolve(message: Message): void;
  reject(error: SettleError): void;
}

function send(socket: Socket, request: Request, attempt: Attempt): void {
  const write = () => {
    if (attempt.signal.aborted) return;
    attempt.sent = true;
    socket.write(`${request.json}\n`);
  };
  if (socket.connecting) socket.once("connect", write);
  else write();
}

class Connection {
  /** It takes no more calls, and closes after its last. */
  retired = false;
  readonly #socket: Socket;
  readonly #pending = new Map<number, Pending>();

  constructor(private readonly path: string) {
    this.#socket = connect({ path }).setEncoding("utf8").setMaxListeners(0);
    void this.#read();
  }

  async exchange(request: Request, attempt: Attempt): Promise<Message> {
    const answer = new Promise<Message>((resolve, reject) => {
      this.#pending.set(request.id, { resolve, reject });
    });
    const stopListening = onAbort(attempt.signal, () => {
      const failure = failureOf(this.path, attempt);
      // The daemon is silent, or only slow with this call: the others may still be answered.
      if (failure.code === "unavailable") this.retired = true;
      this.#pending.get(request.id)?.reject(failure);
    });
    send(this.#socket.ref(), request, attempt);
    try {
      return await answer;
    } finally {
      stopListening();
      this.#pending.delete(request.id);
      this.#rest();
    }
  }

  retire(): void {
    this.retired = true;
    this.#rest();
  }

  #rest(): void {
    if (this.#pending.size > 0) return;
    if (this.retired) this.#socket.destroy();
    else this.#socket.unref();
  }

  async #read(): Promise<void> {
    let cause: unknown;
    try {
      for await (const line of linesOf(this.#socket)) {
        const message = readMessage(this.path, line);
        if (message.id === null) {
          // This refuses one of the calls, and the others may be running.
          cause = { code: message.error?.message };
          break;
        }
        this.#pending.get(message.id ?? 0)?.resolve(message);
      }
    } catch (error) {
      cause = error;
    }
    this.retired = true;
    for (const call of this.#pending.values()) call.reject(failureOf(this.path, null, cause));
  }
}

export class SocketTransport implements Transport {
  #shared: Connection | undefined;

  constructor(readonly name: string, readonly quietMs: number) {}

  exchange(request: Request, attempt: Attempt): Promise<Message> {
    if (request.alone) {
      const own = new Connection(this.name);
      const answer = own.exchange(request, attempt);
      own.retire();
      return answer;
    }
    if (!this.#shared || this.#shared.retired) this.#shared = new Connection(this.name);
    return this.#shared.exchange(request, attempt);
  }

  async *stream(request: Request, attempt: Attempt): AsyncGenerator<Message, void> {
    const socket = connect({ path: this.name }).setEncoding("utf8");
    const pings = setInterval(() => socket.write(PING), this.quietMs).unref();
    socket.once("close", () => clearInterval(pings));
    onAbort(attempt.signal, () => socket.destroy());
    send(socket, request, attempt);
    try {
      for await (const line of linesOf(socket)) {
        const message = readMessage(this.name, line);
        yield message.id === 0 ? {} : message;
      }
    } catch (error) {
      throw failureOf(this.name, attempt, error);
    }
  }

  close(): void {
    this.#shared?.retire();
  }
}
