// A relay between a client and a daemon, by either transport, that loses chosen messages.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { ADDRESS } from "./harness.mjs";

let relays = 0;

function dial(address) {
  const socket = address.startsWith("/")
    ? connect(address)
    : connect(Number(new URL(address).port), "127.0.0.1");
  return socket.on("error", () => socket.destroy());
}

/** Sends a request that was taken to a daemon, and returns the beginning of the answer. */
export async function deliver(request, address) {
  const socket = dial(address);
  socket.write(request);
  const [answer] = await once(socket, "data");
  socket.destroy();
  return String(answer);
}

export class Relay {
  /** The method of each request so far. */
  methods = [];
  #traps = [];
  #sockets = new Set();

  static async start() {
    const relay = new Relay();
    const server = createServer((near) => relay.#join(near)).unref();
    const path = `${process.cwd()}/relay-${process.pid}-${++relays}`;
    await once(ADDRESS.startsWith("/") ? server.listen(path) : server.listen(0, "127.0.0.1"),
               "listening");
    relay.address = ADDRESS.startsWith("/") ? path : `http://127.0.0.1:${server.address().port}`;
    relay.stop = () => {
      server.close();
      relay.cut();
    };
    return relay;
  }

  /**
   * Springs at the next request for `method`, and resolves with that request.
   *
   *   take         it is not passed on
   *   take_answer  it is passed on, and its answer is not
   *   cut_answer   it is passed on, and the connection is cut in place of its answer
   */
  trap(action, method) {
    return new Promise((sprung) => this.#traps.push({ action, method, sprung }));
  }

  count(method) {
    return this.methods.filter((each) => each === method).length;
  }

  get connections() {
    return this.#sockets.size;
  }

  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  #join(near) {
    const far = dial(ADDRESS).unref();
    let onAnswer;
    this.#sockets.add(near.unref());
    near.on("error", () => near.destroy()).on("close", () => {
      this.#sockets.delete(near);
      far.destroy();
    });
    far.on("close", () => near.destroy());
    near.on("data", (request) => {
      const method = /"method":"(\w+)"/.exec(request)?.[1];
      this.methods.push(method);
      const trap = this.#traps[0]?.method === method && this.#traps.shift();
      if (trap?.action === "take") return trap.sprung(request);
      if (trap) {
        onAnswer = () => {
          if (trap.action === "cut_answer") near.destroy();
          trap.sprung(request);
        };
      }
      far.write(request);
    });
    far.on("data", (answer) => {
      if (onAnswer) onAnswer();
      else near.write(answer);
      onAnswer = undefined;
    });
  }
}
