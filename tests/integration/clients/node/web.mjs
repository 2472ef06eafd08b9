// Tokens, TLS, and what a proxy in front of the daemon may answer.

import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { inspect } from "node:util";
import { OutcomeUnknown, Settle, SettleError } from "settle-client";
import { ADDRESS, client, effects, failure, group, insert, PEER, test } from "./harness.mjs";
import { Relay } from "./relay.mjs";

const { SETTLE_TOKEN: TOKEN, CA_FILE } = process.env;

function assertHides(value, secret = TOKEN) {
  assert.ok(!inspect(value, { depth: 20, showHidden: true }).includes(secret));
}

function refusal(options) {
  return failure((async () => new Settle(options))(), SettleError, "invalid");
}

/** A proxy at /sub that gives these [status, body], and then passes requests on. */
async function proxy(...answers) {
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    let answer = request.url === "/sub/rpc" ? answers.shift() : [404, ""];
    if (!answer) {
      const { authorization, "content-type": type } = request.headers;
      const headers = { authorization, "content-type": type };
      const real = await fetch(`${ADDRESS}/rpc`, { method: "POST", headers, body });
      answer = [real.status, await real.text()];
    }
    response.writeHead(answer[0], { connection: "close" }).end(answer[1]);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/sub/`;
}

test("a wrong token is refused once, and not shown", async () => {
  const relay = await Relay.start();
  const wrong = client({ address: relay.address, token: "wrong-secret" });
  const error = await failure(wrong.run(group("g", insert("a"))), SettleError, "forbidden");
  assertHides([error, wrong], "wrong-secret");
  assert.equal(relay.count("submit"), 1);
  await failure(wrong.watch(), SettleError, "forbidden");
});

test("a token may come from a file", async () => {
  writeFileSync("token", `${TOKEN}\n`);
  await client({ tokenFile: "token" }).run(group("file", insert("a")));
  assert.deepEqual(await effects(), ["a"]);
});

test("unsafe or unclear settings are refused before any connection", async () => {
  const remote = { address: "http://settle.invalid" };
  assert.match((await refusal(remote)).message, /unencrypted/);
  await refusal({ address: "http://127.0.0.1.invalid" });
  assert.ok(new Settle({ ...remote, plainHttp: true }));
  for (const options of [{ address: `http://me:${TOKEN}@127.0.0.1` }, { address: `://${TOKEN}` },
                         { address: ADDRESS, token: `${TOKEN}\nX: y` }, { address: [] },
                         { address: ADDRESS, tokenFile: TOKEN }, { address: ADDRESS, token: "" },
                         { address: ADDRESS, silenceMs: NaN }]) {
    assertHides(await refusal(options));
  }
  Object.assign(process.env, { SETTLE_URL: ADDRESS, SETTLE_SOCKET: "no.sock" });
  assert.match((await refusal({})).message, /both SETTLE_URL and SETTLE_SOCKET/);
});

test("a certificate must be trusted", async () => {
  const document = group("tls", insert("a"));
  const error = await failure(client({ address: PEER, reconnectForMs: 0 }).run(document),
                              SettleError, "unavailable");
  assert.match(error.message, /CERT|SIGNATURE/);
  assert.equal((await client({ address: PEER, caFile: CA_FILE }).run(document)).replayed, false);
});

test("a proxy's passing failures are repeated", async () => {
  const address = await proxy([502, "<html>"], [504, ""], [200, '{"result":'], [503, "{}"]);
  await client({ address }).run(group("proxied", insert("a")));
  assert.deepEqual(await effects(), ["a"]);
});

test("a proxy's other answers are judged by their status, and not quoted", async () => {
  const echo = JSON.stringify({ id: null, error: { message: TOKEN, data: { code: "forbidden" } } });
  for (const [status, body, type, code] of [
    [413, TOKEN, SettleError, "too_large"], [404, TOKEN, SettleError, "invalid"],
    [401, echo, SettleError, "forbidden"], [500, TOKEN, OutcomeUnknown], [302, "", OutcomeUnknown],
  ]) {
    const run = client({ address: await proxy([status, body]) }).run(group("refused", insert("a")));
    assertHides(await failure(run, type, code));
  }
  assert.deepEqual(await effects(), []);
});
