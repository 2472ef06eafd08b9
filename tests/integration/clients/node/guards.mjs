// What is refused because it would do other than the caller meant, and what a refusal says.

import assert from "node:assert/strict";
import {
  GroupFailed, groupValue, OutcomeUnknown, param, pgArray, result, scheduleValue, Settle,
  SettleError,
} from "settle-client";
import {
  ADDRESS, client, connected, effects, fails, failure, group, insert, PEER, test,
} from "./harness.mjs";
import { Relay } from "./relay.mjs";

const settle = client();
const invalid = (call) => failure((async () => call())(), SettleError, "invalid");
const unused = { query: () => assert.fail("it was sent") };

test("a plain object is no reference, wherever it stands and however it is sent", async () => {
  for (const [mark, helper] of [["$result", "result()"], ["$param", "param()"],
                                ["$group", "groupValue()"], ["$schedule", "scheduleValue()"]]) {
    const data = { [mark]: "a.effect" };
    for (const bad of [
      group("g", insert(data)), group("g", insert({ toJSON: () => data })),
      group("g", { sql: "SELECT $1", each: [[1], [data]] }),
      group("g", { ...insert("a"), undo: insert(data) }),
      ...["then", "catch", "finally"].map((name) => ({ ...group("g"), [name]: insert(data) })),
    ]) {
      for (const call of [() => settle.run(bad), () => settle.file(unused, bad),
                          () => settle.call("submit", { group: bad }),
                          () => settle.call("schedule_add", { group: bad })]) {
        assert.ok((await invalid(call)).message.includes(`use ${helper}`));
      }
    }
  }
  for (const misplaced of [{ id: result("a.effect") }, groupValue("key"), scheduleValue("slot")]) {
    await invalid(() => settle.run(group("g", insert(misplaced))));
  }
  await invalid(() => pgArray([result("a.effect")]));
  await settle.run(group("nested", insert([{ $result: "a" }])));
  assert.deepEqual(await effects(), ['[{"$result":"a"}]']);
});

test("the helpers make references, which survive show", async () => {
  const report = await settle.run({
    ...group("helpers", { ...insert("a"), name: "a", undo: insert(param(1)) },
             { ...insert(result("a.effect")), after: ["a"] }),
    then: insert(groupValue("key")),
    finally: fails(),
  });
  const ends = await Promise.allSettled(report.follow_ups.map((key) => settle.wait(key)));
  assert.equal(ends.filter(({ reason }) => reason instanceof GroupFailed).length, 1);
  assert.deepEqual(await effects(), ["a", "a", "helpers"]);
  const shown = await settle.call("show", { key: "helpers" });
  assert.equal((await settle.run(shown.group)).replayed, true);
  const schedule = { name: "s", cron: "0 0 1 1 *" };
  await settle.call("schedule_add",
                    { ...schedule, group: { jobs: [insert(scheduleValue("slot"))] } });
  const { group: work } = await settle.call("schedule_show", { name: "s" });
  await settle.call("schedule_add", { ...schedule, group: work });
});

test("no option is ignored", async () => {
  const signal = AbortSignal.abort();
  const work = group("options", insert("a"));
  for (const bad of [signal, { singal: signal }, { signal: new AbortController() }, 1n, null]) {
    for (const call of [() => settle.run(work, bad), () => settle.wait("options", bad),
                        () => settle.call("submit", { group: work }, bad),
                        () => settle.watch({}, bad), () => settle.all(work.jobs, bad),
                        () => settle.file(unused, work, bad), () => new Settle(bad)]) {
      await invalid(call);
    }
  }
  await invalid(() => settle.call("info", signal));
  await invalid(() => settle.all(work.jobs, { key: "options", mode: "any" }));
  await invalid(() => client({ reconnectFor: 1 }));
  await invalid(() => client({ plainHttp: "false" }));
  assert.deepEqual(await effects(), []);
});

test("file sends nothing that would fail the transaction", async () => {
  for (const bad of ["a\0", "\ud800", { "\0": 1 }, pgArray(["a"]) + "\udc00"]) {
    await invalid(() => settle.file(unused, group("g", insert(bad))));
  }
  await failure(settle.file(unused, group("g", insert("a".repeat(64 << 20)))), SettleError,
                "too_large");
});

test("wait tells a refused group from a refused caller", () => connected(async (connection) => {
  await settle.run(group("taken", insert("a")));
  for (const [refused, code] of [
    [{ ...group("taken", insert("b")), queue: "filed" }, "key_conflict"],
    [group("ruled out", insert("b")), "forbidden"],
  ]) {
    const request = await settle.file(connection, refused);
    for (const signal of [undefined, AbortSignal.abort()]) {
      await failure(settle.wait(refused.key, { request, signal }), SettleError, code);
    }
  }
  const error = await failure(client({ token: "revoked" }).wait("taken"), OutcomeUnknown);
  assert.equal(error.cause.code, "forbidden");
  await failure(client({ address: `${ADDRESS}/wrong` }).wait("taken"), OutcomeUnknown);
}));

test("after a 401, each other daemon is tried once", async () => {
  const rotating = () => client({ address: [PEER, ADDRESS], reconnectForMs: 0 });
  await rotating().run(group("rotated", { ...insert("a"), undo: insert("undone") }));
  await rotating().call("undo", { key: "rotated" });
  await (await rotating().watch()).return();
  assert.deepEqual(await effects(), ["a", "undone"]);
  const relays = [await Relay.start(), await Relay.start()];
  const wrong = client({ address: relays.map((relay) => relay.address), token: "wrong" });
  await failure(wrong.run(group("g", insert("b"))), SettleError, "forbidden");
  assert.deepEqual(relays.map((relay) => relay.methods), [["submit"], ["submit"]]);
});
