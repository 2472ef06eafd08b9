// Whenever a signal fires, the caller learns what was applied, or that this is unknown.

import assert from "node:assert/strict";
import { GroupAborted, OutcomeUnknown, SettleError } from "settle-client";
import {
  ADDRESS, client, connected, effects, failure, group, holding, insert, NOBODY, outcomes, PEER,
  test, waiter,
} from "./harness.mjs";
import { deliver, Relay } from "./relay.mjs";

const settle = client();
const fired = { signal: AbortSignal.abort("too late") };

function start(document, options) {
  const controller = new AbortController();
  const run = client(options).run(document, { signal: controller.signal });
  return (reason) => {
    controller.abort(reason);
    return run;
  };
}

test("an abort stops the running job, and reports the one that has committed", async () => {
  await holding(1, async () => {
    const abort = start({ ...group("running", insert("a"), insert("b", 1)), concurrency: 1 });
    await waiter(1);
    const { report } = await failure(abort(new Error("gone")), GroupAborted, "aborted");
    assert.deepEqual(outcomes(report), ["fulfilled/applied", "cancelled/none"]);
    assert.deepEqual([report.reason.message, report.settled], ["gone", true]);
  });
  assert.deepEqual(await effects(), ["a"]);
});

test("no reason keeps an abort from being carried out", () => holding(1, async () => {
  const reasons = [`\0\ud800a${"😀".repeat(3000)}`, Object.create(null), null];
  for (const [n, reason] of reasons.entries()) {
    await failure(start(group(`reason ${n}`, insert("a", 1)))(reason), GroupAborted);
  }
}));

test("a signal that has already fired starts nothing, now or on a repeat", async () => {
  const { report } = await failure(settle.run(group("early", insert("a")), fired), GroupAborted);
  assert.deepEqual([outcomes(report), report.jobs[0].attempts, report.reason.message],
                   [["cancelled/none"], 0, "too late"]);
  await failure(settle.run(group("early", insert("a"))), GroupAborted);
  assert.deepEqual(await effects(), []);
});

test("a signal that has already fired does not hide an earlier commit", async () => {
  await settle.run(group("done", insert("a")));
  const report = await settle.run(group("done", insert("a")), fired);
  assert.deepEqual([outcomes(report), report.replayed, report.differs],
                   [["fulfilled/applied"], true, []]);
});

test("an abort leaves other work under the same key alone", async () => {
  await holding(1, async () => {
    await settle.call("submit", { group: group("taken", insert("theirs", 1)), wait: "accepted" });
    await failure(settle.run(group("taken", insert("ours")), fired), SettleError, "key_conflict");
  });
  await settle.wait("taken");
  assert.deepEqual(await effects(), ["theirs"]);
});

test("a submit that reaches another daemon after the abort runs nothing", async () => {
  const relay = await Relay.start();
  const submit = relay.trap("take", "submit");
  const document = group("overtaken", insert("a"));
  const abort = start(document, { address: relay.address });
  const request = await submit;
  document.jobs[0].params[0] = "changed by the caller";
  await failure(abort(), GroupAborted);
  assert.match(await deliver(request, PEER), /"replayed":true/);
  await failure(client({ address: PEER }).wait("overtaken"), GroupAborted);
  assert.deepEqual(await effects(), []);
});

test("an abort stops a group whose accept was never heard of", () => holding(1, async () => {
  const relay = await Relay.start();
  const accept = relay.trap("take_answer", "submit");
  const abort = start({ ...group("unheard", insert("a"), insert("b", 1)), concurrency: 1 },
                      { address: relay.address });
  await Promise.all([accept, waiter(1)]);
  const { report } = await failure(abort(), GroupAborted);
  assert.deepEqual(outcomes(report), ["fulfilled/applied", "cancelled/none"]);
}));

test("an abort that comes after the commit resolves with the report", async () => {
  const relay = await Relay.start();
  const accept = relay.trap("take_answer", "submit");
  const abort = start(group("committed", insert("a")), { address: relay.address });
  await accept;
  await settle.wait("committed");
  assert.deepEqual(outcomes(await abort()), ["fulfilled/applied"]);
});

async function waiting(key, options) {
  const relay = await Relay.start();
  const wait = relay.trap("take", "wait");
  const abort = start(group(key, insert(key, 1)), options(relay.address));
  await Promise.all([wait, waiter(1)]);
  return { relay, abort };
}

test("an abort goes to another daemon if the first is gone", () => holding(1, async () => {
  const { relay, abort } = await waiting("moved", (first) => ({ address: [first, PEER] }));
  relay.stop();
  await failure(abort(), GroupAborted);
}));

test("an abort that reaches no daemon says that the outcome is unknown", async () => {
  await holding(1, async () => {
    const { relay, abort } = await waiting("lost", (address) => ({ address, reconnectForMs: 0 }));
    relay.stop();
    const error = await failure(abort(), OutcomeUnknown);
    assert.match(error.message, /the outcome of group "lost" is unknown/);
    assert.deepEqual([error.report, error.lastSeen.settled], [undefined, false]);
  });
  await settle.wait("lost");
  assert.deepEqual(await effects(), ["lost"]);
  const alone = client({ address: NOBODY, reconnectForMs: 0 });
  await failure(alone.run(group("lost", insert("lost", 1)), fired), OutcomeUnknown);
});

test("a group that does not settle after its abort is not waited for without end", async () => {
  await holding(1, () => holding(2, async () => {
    const jobs = [{ ...insert("a"), undo: insert("undo a", 2) }, insert("b", 1)];
    const abort = start({ key: "slow undo", jobs, concurrency: 1 },
                        { address: ADDRESS, abortTimeoutMs: 1 });
    await waiter(1);
    const { lastSeen } = await failure(abort(), OutcomeUnknown);
    assert.deepEqual([lastSeen.settled, lastSeen.jobs[0].effect], [false, "applied"]);
  }));
  await failure(settle.wait("slow undo"), GroupAborted);
});

test("wait aborts a group that was only just filed", () => holding(1, async () => {
  await connected((connection) => settle.file(connection, group("filed", insert("a", 1))));
  await failure(settle.wait("filed", fired), GroupAborted);
  await failure(settle.wait("never filed", fired), OutcomeUnknown);
}));
