// Lost answers, and daemons that are dead or silent.

import assert from "node:assert/strict";
import { GroupFailed, OutcomeUnknown, SettleError } from "settle-client";
import {
  ADDRESS, client, CUT_OFF, daemon, effects, fails, failure, group, holding, insert, NOBODY, PEER,
  test, until, waiter,
} from "./harness.mjs";
import { Relay } from "./relay.mjs";

const settle = client();

test("a submit whose answer is lost is repeated, and applied once", async () => {
  const relay = await Relay.start();
  relay.trap("cut_answer", "submit");
  await client({ address: relay.address }).run(group("again", insert("a")));
  assert.deepEqual([relay.count("submit"), await effects()], [2, ["a"]]);
});

test("an error says that nothing happened only if nothing was sent", async () => {
  const document = group("unsent", insert("a"));
  await failure(client({ address: NOBODY, reconnectForMs: 0 }).run(document), SettleError,
                "unavailable");
  const relay = await Relay.start();
  relay.trap("cut_answer", "submit").then(relay.stop);
  await failure(client({ address: relay.address, reconnectForMs: 100 }).run(document),
                OutcomeUnknown);
  assert.deepEqual(await effects(), ["a"]);
});

test("a refusal of the repeat does not speak for the first submit", async () => {
  const relay = await Relay.start();
  const submit = relay.trap("take", "submit");
  const run = client({ address: relay.address }).run(group("doubt", { sql: "" }));
  await submit;
  relay.cut();
  assert.equal((await failure(run, OutcomeUnknown)).cause.code, "invalid");
});

test("a daemon that answers unavailable is left for another", async () => {
  const document = group("cut off", insert("a"));
  const options = { address: CUT_OFF, reconnectForMs: 0 };
  assert.equal((await failure(client(options).run(document), OutcomeUnknown)).cause.code,
               "unavailable");
  await client({ ...options, address: [CUT_OFF, ADDRESS] }).run(document);
  assert.deepEqual(await effects(), ["a"]);
});

test("repeats slow down, and end", async () => {
  const relay = await Relay.start();
  for (let n = 0; n < 100; n++) relay.trap("cut_answer", "info");
  await failure(client({ address: relay.address, reconnectForMs: 400 }).call("info"), SettleError,
                "unavailable");
  assert.ok(relay.count("info") >= 2 && relay.count("info") <= 6, relay.methods.join());
});

test("a call that is unsafe to repeat is sent once", async () => {
  const key = "rounds";
  await failure(settle.run(group(key, fails())), GroupFailed);
  for (const [method, params] of [["retry", { key }], ["undo", { key: "none", round: null }],
                                  ["resume", { sequence: "s" }], ["schedule_run", { name: "s" }],
                                  ["of_a_later_release", {}]]) {
    const relay = await Relay.start();
    relay.trap("cut_answer", method);
    const call = client({ address: [NOBODY, relay.address] }).call(method, params);
    assert.match((await failure(call, OutcomeUnknown)).message, /not safe to repeat/);
    assert.equal(relay.count(method), 1);
  }
  const relay = await Relay.start();
  relay.trap("cut_answer", "retry");
  const report = await client({ address: relay.address }).call("retry", { key, round: 2 });
  assert.deepEqual([relay.count("retry"), report.round], [2, 3]);
});

test("a slow group is waited for in turns, so that silence would show", async () => {
  const relay = await Relay.start();
  const document = group("slow", insert("a", 1));
  const [run] = await holding(1, async () => {
    await settle.call("submit", { group: document, wait: "accepted" });
    const started = client({ address: relay.address, silenceMs: 300 }).run(document);
    await until(() => relay.count("wait") >= 2);
    return [started];
  });
  const { replayed, settled } = await run;
  assert.deepEqual([replayed, settled], [true, true]);
});

test("a silent daemon is left for another", async () => {
  const options = { address: [ADDRESS, PEER], silenceMs: 300 };
  await daemon("freeze");
  try {
    const [report, events] = await Promise.all([
      client(options).run(group("silent", insert("a"))),
      // The peer itself waits a second for the frozen daemon before it answers a watch.
      client({ ...options, silenceMs: 1500 }).watch({ key: "watched" }),
      failure(client({ silenceMs: 300, reconnectForMs: 0 }).run(group("unheard")), OutcomeUnknown),
    ]);
    await client({ address: PEER }).run(group("watched"));
    assert.equal((await events.next()).value.key, "watched");
    await events.return();
    assert.equal(report.verdict, "fulfilled");
  } finally {
    await daemon("thaw");
  }
  assert.deepEqual(await effects(), ["a"]);
});

test("a run outlasts kill -9 of its daemon", async () => {
  const [runs] = await holding(1, async () => {
    const document = group("killed", insert("a", 1));
    const started = [settle.run(document), client({ address: [ADDRESS, PEER] }).run(document)];
    await waiter(1);
    await daemon("kill");
    return [started];
  });
  assert.equal((await runs[1]).counts.applied, 1);
  await daemon("start");
  assert.equal((await runs[0]).counts.applied, 1);
  assert.deepEqual(await effects(), ["a"]);
});
