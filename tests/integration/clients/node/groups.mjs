// run, wait, the four combinators, file and watch, while nothing goes wrong with the daemon.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { inspect, promisify } from "node:util";
import { GroupAborted, GroupFailed, OutcomeUnknown, SettleError } from "settle-client";
import {
  ADDRESS, client, column, connected, effects, fails, failure, group, holding, insert, outcomes,
  pool, test, until, waiter,
} from "./harness.mjs";
import { Relay } from "./relay.mjs";

const settle = client();

test("a group runs once, and other work under its key is refused", async () => {
  const first = await settle.run(group("once", insert("a")));
  const again = await settle.run({ ...group("once", insert("a")), priority: 1 },
                                 { signal: new AbortController().signal });
  assert.deepEqual([first.replayed, again.replayed, again.differs], [false, true, ["priority"]]);
  assert.deepEqual(again.jobs[0].rows, [{ effect: "a" }]);
  await failure(settle.run(group("once", insert("b"))), SettleError, "key_conflict");
  await failure(settle.run(group("bad", { sql: "" })), SettleError, "invalid");
  assert.deepEqual(await effects(), ["a"]);
});

test("a failure carries what is still applied, and does not print the parameters", async () => {
  const jobs = [insert("private"), fails(), insert("c")];
  const error = await failure(settle.all(jobs, { key: "half", concurrency: 1 }), GroupFailed,
                              "job_rejected");
  assert.deepEqual(outcomes(error.report),
                   ["fulfilled/applied", "rejected/none", "cancelled/none"]);
  assert.equal(error.sqlstate, "P0001");
  assert.match(error.message, /boom.*1 of 3 jobs are applied/);
  assert.doesNotMatch(inspect(error, { depth: 9 }), /private/);
  assert.deepEqual(await effects(), ["private"]);
});

test("a deadline is an abort, and an unknown effect is no plain failure", async () => {
  await holding(1, () => failure(settle.all([insert("a", 1)], { key: "late", deadline: "1ms" }),
                                 GroupAborted, "deadline"));
  const jobs = [{ ...fails(), transactional: false }];
  const error = await failure(settle.allSettled(jobs, { key: "unknown" }), OutcomeUnknown);
  assert.deepEqual(outcomes(error.report), ["rejected/unknown"]);
});

test("all and allSettled answer in the order of their input", async () => {
  const jobs = await settle.all([{ ...insert("a"), after: ["b"] }, { ...insert("b"), name: "b" }],
                                { key: "all" });
  assert.deepEqual(jobs.map((job) => job.rows[0].effect), ["a", "b"]);
  assert.deepEqual([jobs.report.counts.applied, await effects()], [2, ["b", "a"]]);
  const [bad, good] = await settle.allSettled([fails(), insert("c")], { key: "allSettled" });
  assert.deepEqual([bad.status, bad.effect, bad.reason.message], ["rejected", "none", "boom"]);
  assert.deepEqual([good.status, good.effect, good.value.index], ["fulfilled", "applied", 1]);
});

test("race and any apply only their winner", () => holding(1, async () => {
  const first = await settle.race([insert("slow", 1), insert("race")], { key: "race" });
  assert.deepEqual([first.rows, outcomes(first.report)],
                   [[{ effect: "race" }], ["cancelled/none", "fulfilled/applied"]]);
  await failure(settle.race([insert("slow", 1), fails()], { key: "lost" }), GroupFailed);
  const any = await settle.any([fails(), insert("any")], { key: "any", concurrency: 1 });
  assert.equal(any.index, 1);
  await failure(settle.any([fails(), fails()], { key: "none" }), GroupFailed, "all_rejected");
  assert.deepEqual(await effects(), ["race", "any"]);
}));

test("a group whose jobs are erased does not look as if none had run", async () => {
  await settle.all([insert("a")], { key: "erased" });
  await settle.call("forget", { key: "erased" });
  const error = await failure(settle.all([insert("a")], { key: "erased" }), SettleError, "erased");
  assert.deepEqual([error.report.verdict, error.report.counts.applied], ["fulfilled", 1]);
  assert.deepEqual((await settle.run(group("erased", insert("a")))).jobs, []);
});

const many = (count) => ({
  sql: "SELECT $1::int AS n", each: Array.from({ length: count }, (_, n) => [n]), batch: 500,
});

test("a report has the jobs of all its pages", async () => {
  const jobs = await settle.all([many(2500)], { key: "pages" });
  assert.equal(jobs.filter((job, index) => job.rows[0].n === index).length, 2500);
  assert.equal(jobs.report.next_offset, null);
});

test("pages of two rounds are not mixed", async () => {
  const relay = await Relay.start();
  const secondPage = relay.trap("take", "status");
  const undoable = { ...insert("a"), undo: insert("undo a") };
  const run = client({ address: relay.address }).run(group("rounds", many(1000), undoable));
  await secondPage;
  await settle.call("undo", { key: "rounds" });
  relay.cut();
  const { report } = await failure(run, GroupFailed, "undone");
  assert.deepEqual([report.round, report.jobs[1000].effect], [2, "undone"]);
});

test("many runs at once share one signal without a warning", async () => {
  const warnings = [];
  process.on("warning", (warning) => warnings.push(warning));
  const { signal } = new AbortController();
  const fresh = client();
  const names = Array.from({ length: 30 }, (_, n) => `many ${n}`);
  const runs = await Promise.all(names.map((key) => fresh.all([insert(key)], { key, signal })));
  assert.deepEqual([runs.map(([job]) => job.rows[0].effect), warnings], [names, []]);
});

test("a filed group runs only if its transaction commits", () => connected(async (connection) => {
  const ids = [];
  for (const end of ["ROLLBACK", "COMMIT"]) {
    await connection.query("BEGIN");
    ids.push(await settle.file(connection, group(end, insert(2n ** 64n + 1n))));
    await connection.query(end);
  }
  assert.equal((await settle.wait("COMMIT")).counts.applied, 1);
  await failure(settle.wait("ROLLBACK"), SettleError, "not_found");
  assert.deepEqual(await column("SELECT id FROM settle.requests"), [String(ids[1])]);
  assert.deepEqual(await effects(), ["18446744073709551617"]);
  await settle.file(connection, group("refused", { sql: "" }));
  await failure(settle.wait("refused"), SettleError, "invalid");
  const request = await settle.file(connection, group("COMMIT", insert("other work")));
  await failure(settle.wait("COMMIT", { request }), SettleError, "key_conflict");
  await failure(settle.wait("COMMIT"), SettleError, "key_conflict");
  assert.equal((await settle.wait("COMMIT", { request: ids[1] })).counts.applied, 1);
  await failure(settle.file(pool, group("pool", insert("a"))), SettleError, "invalid");
}));

test("a watch gives events, marks a gap, and closes when its loop is left", async () => {
  const relay = await Relay.start();
  const events = await client({ address: relay.address }).watch({ events: ["settled"] });
  await settle.run(group("seen", insert("a")));
  const seen = [];
  for await (const event of events) {
    if (event.event !== "gap" && !event.key.startsWith("seen")) continue;
    seen.push(event.key ?? event.event);
    if (event.key === "seen") relay.cut();
    else if (event.event === "gap") await settle.run(group("seen again", insert("b")));
    else break;
  }
  assert.deepEqual(seen, ["seen", "gap", "seen again"]);
  await until(() => relay.connections === 0);
});

test("a signal ends a watch, and a bad filter is refused", async () => {
  const controller = new AbortController();
  const next = (await settle.watch({ key: "never" }, { signal: controller.signal })).next();
  controller.abort();
  assert.equal((await next).done, true);
  await failure(settle.watch({ events: ["nonsense"] }), SettleError, "invalid");
});

test("closing the client leaves the group running, and says so", async () => {
  const closing = client();
  await holding(1, async () => {
    const run = closing.run(group("closed", insert("a", 1)));
    await waiter(1);
    closing.close();
    await failure(run, OutcomeUnknown);
  });
  await failure(closing.run(group("after closing", insert("b"))), SettleError, "closed");
  await settle.wait("closed");
  assert.deepEqual(await effects(), ["a"]);
});

test("an abandoned call with abort_on_disconnect aborts its own group alone", async () => {
  const controller = new AbortController();
  const [other] = await holding(1, async () => {
    const params = { group: group("tied", insert("a", 1)), abort_on_disconnect: true };
    const tied = settle.call("submit", params, { signal: controller.signal });
    await waiter(1);
    const free = settle.call("submit", { ...params, group: group("free", insert("b", 1)) });
    controller.abort();
    await failure(tied, OutcomeUnknown);
    await failure(settle.wait("tied"), GroupAborted, "disconnected");
    return [free];
  });
  assert.equal((await other).verdict, "fulfilled");
});

test("a process lives as long as its calls, and no longer", async () => {
  const script = `import { Settle } from "settle-client";
                  const settle = new Settle();
                  await settle.call("info");
                  console.log((await settle.run(JSON.parse(process.argv[1]))).verdict);`;
  const args = ["--input-type=module", "-e", script, JSON.stringify(group("idle", insert("a")))];
  const variable = ADDRESS.startsWith("/") ? "SETTLE_SOCKET" : "SETTLE_URL";
  const env = { ...process.env, [variable]: ADDRESS };
  const options = { env, cwd: new URL(".", import.meta.url), timeout: 15_000 };
  const { stdout } = await promisify(execFile)(process.execPath, args, options);
  assert.equal(stdout, "fulfilled\n");
});
