// Turns the options and the environment into transports. No message quotes a URL or a token.

import { readFileSync } from "node:fs";
import { SettleError } from "./errors.js";
import { HttpTransport } from "./http.js";
import type { Options } from "./options.js";
import { SocketTransport } from "./socket.js";
import type { Transport } from "./transport.js";

const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

function refuse(message: string): never {
  throw new SettleError("invalid", message);
}

function variable(name: string): string | undefined {
  return process.env[name] === "" ? undefined : process.env[name];
}

function readFile(path: string, what: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    return refuse(`cannot read the ${what}: ${String((error as { code?: string }).code)}`);
  }
}

function tokenOf(options: Options): string {
  const given = options.token !== undefined || options.tokenFile !== undefined;
  const text = given ? options.token : variable("SETTLE_TOKEN");
  const file = given ? options.tokenFile : variable("SETTLE_TOKEN_FILE");
  if (text !== undefined && file !== undefined) refuse("give a token or a token file, not both");
  const token = (file === undefined ? text : readFile(file, "token file"))?.trim();
  if (!token) refuse("HTTP needs a token: set SETTLE_TOKEN or SETTLE_TOKEN_FILE, or the option");
  return /^[!-~]+$/.test(token) ? token : refuse("the token has a character that no token has");
}

function readUrl(address: string): URL {
  try {
    return new URL(address);
  } catch {
    return refuse("the daemon's URL is not valid");
  }
}

function httpTransport(address: string, options: Options): Transport {
  const url = readUrl(address);
  if (!["http:", "https:"].includes(url.protocol) || url.username || url.password || url.search) {
    refuse("the daemon's URL must be http:// or https://, without a user, a password or a query");
  }
  const plain = options.plainHttp ?? variable("SETTLE_PLAIN_HTTP") === "true";
  if (url.protocol === "http:" && !plain && !LOOPBACK.test(url.hostname)) {
    refuse(`the token would go to ${url.hostname} unencrypted: use https://, `
      + "or allow it with plainHttp or SETTLE_PLAIN_HTTP=true");
  }
  const caFile = options.caFile ?? variable("SETTLE_CA_FILE");
  return new HttpTransport(url, tokenOf(options), caFile && readFile(caFile, "CA file"));
}

export function transportsOf(options: Options, pingMs: number): Transport[] {
  if (options.address !== undefined) {
    const addresses = [options.address].flat();
    if (addresses.length === 0 || addresses.includes("")) refuse("address: is empty");
    return addresses.map((address) => address.includes("://")
      ? httpTransport(address, options)
      : new SocketTransport(address, pingMs));
  }
  const url = variable("SETTLE_URL");
  const socket = variable("SETTLE_SOCKET");
  if (url && socket) refuse("both SETTLE_URL and SETTLE_SOCKET are set; unset one");
  if (url) return [httpTransport(url, options)];
  return [new SocketTransport(socket ?? "/run/settle/settle.sock", pingMs)];
}
