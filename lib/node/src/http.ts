// JSON-RPC over HTTP. Each call in progress has a connection, which is kept for the next.

import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { SettleError } from "./errors.js";
import { onAbort } from "./signals.js";
import { failureOf, linesOf, readMessage } from "./transport.js";
import type { Attempt, Message, Request, Transport } from "./transport.js";

// Less than the daemon's 60 s, so that it does not close a connection as we begin to use it.
const IDLE_MS = 30_000;

function codeOf(status: number): string {
  if (status === 401 || status === 403) return "forbidden";
  if (status === 413) return "too_large";
  if ([408, 429, 502, 503, 504].includes(status)) return "unavailable";
  // After a 4xx the request is known not to have been carried out.
  return status >= 400 && status < 500 ? "invalid" : "internal";
}

export class HttpTransport implements Transport {
  readonly name: string;
  readonly quietMs = 15_000;
  readonly #url: URL;
  readonly #token: string;
  readonly #secure: boolean;
  readonly #agent: http.Agent;

  constructor(base: URL, token: string, ca: string | undefined) {
    this.name = base.origin + base.pathname.replace(/\/+$/, "");
    this.#url = new URL(`${this.name}/rpc`);
    this.#token = token;
    this.#secure = base.protocol === "https:";
    const options = { keepAlive: true, timeout: IDLE_MS };
    this.#agent = this.#secure ? new https.Agent({ ...options, ca }) : new http.Agent(options);
  }

  async exchange(request: Request, attempt: Attempt): Promise<Message> {
    try {
      return await this.#readAnswer(await this.#post(request, attempt));
    } catch (error) {
      throw failureOf(this.name, attempt, error);
    }
  }

  async *stream(request: Request, attempt: Attempt): AsyncGenerator<Message, void> {
    try {
      const response = await this.#post(request, attempt);
      if (!response.headers["content-type"]?.startsWith("text/event-stream")) {
        yield await this.#readAnswer(response);
        return;
      }
      for await (const line of linesOf(response.setEncoding("utf8"))) {
        yield line.startsWith("data:") ? this.#readMessage(line.slice("data:".length)) : {};
      }
    } catch (error) {
      throw failureOf(this.name, attempt, error);
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  #post(request: Request, attempt: Attempt): Promise<http.IncomingMessage> {
    const body = Buffer.from(request.json);
    const headers = {
      "Authorization": `Bearer ${this.#token}`,
      "Content-Type": "application/json",
      "Content-Length": body.length,
    };
    return new Promise((resolve, reject) => {
      const options = { method: "POST", headers, agent: this.#agent };
      const post = (this.#secure ? https : http).request(this.#url, options, resolve);
      post.on("error", reject).once("socket", (socket) => {
        if (!socket.connecting) attempt.sent = true;
        else socket.once(this.#secure ? "secureConnect" : "connect", () => attempt.sent = true);
      });
      post.once("close", onAbort(attempt.signal, () => post.destroy()));
      post.end(body);
    });
  }

  #readMessage(json: string): Message {
    const message = readMessage(this.name, json);
    // Something between us and the daemon may quote the request.
    if (message.error?.message) {
      message.error.message = message.error.message.replaceAll(this.#token, "[token]");
    }
    return message;
  }

  async #readAnswer(response: http.IncomingMessage): Promise<Message> {
    const status = response.statusCode ?? 0;
    if (status === 200) return this.#readMessage(await text(response));
    try {
      const message = this.#readMessage(await text(response));
      if (message.error?.data?.code) return { ...message, httpStatus: status };
    } catch {
      // A proxy's page, or one that is cut short, tells no more than its status.
    }
    throw new SettleError(codeOf(status), `${this.name}: HTTP status ${status}`,
                          { httpStatus: status });
  }
}
