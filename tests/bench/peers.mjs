// Runs the benchmark's job through another queue, and prints the one figure that it measured.
//
//   node peers.mjs MEASURE JOBS        the measures are listed at the end
//
// libpq's environment names a database that holds only the table `effect`. Each queue is set up
// for speed: jobs are added in bulk, fetched 500 at a time and completed in batches, and the
// statement is prepared. Creating a queue's schema is not timed.
import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

import * as graphile from "graphile-worker";
import pg from "pg";
import { PgBoss } from "pg-boss";

const CONNECTIONS = 16;
const ADDED_AT_ONCE = 1000;
const FETCHED_AT_ONCE = 500;
const CLIENTS = 64;
const PAUSE_MS = 2;
const TASK = "insert";

const jobs = Number(process.argv[3]);
const progress = new EventEmitter();

function die(error) {
  console.error(error);
  process.exit(1);
}

// graphile-worker shares this pool, and takes two more connections to listen and to fetch.
const pool = new pg.Pool({ max: CONNECTIONS + 2 });
pool.on("error", die);
pool.on("connect", (connection) => connection.on("error", die));

function insert(n) {
  return pool.query({ name: TASK, text: "INSERT INTO effect(n) VALUES ($1)", values: [n] });
}

function* chunks() {
  for (let first = 1; first <= jobs; first += ADDED_AT_ONCE) {
    const length = Math.min(ADDED_AT_ONCE, jobs - first + 1);
    yield Array.from({ length }, (_, offset) => first + offset);
  }
}

// Each client adds one job, waits until it is stored, and adds the next.
function addOneByOne(add) {
  let added = 0;
  async function client() {
    while (added < jobs) {
      added += 1;
      await add(added);
    }
  }
  return Promise.all(Array.from({ length: CLIENTS }, client));
}

async function elapsedMs(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function withGraphile(measure) {
  const silent = new graphile.Logger(() => () => {});
  const options = { pgPool: pool, logger: silent, noHandleSignals: true };
  const producer = await graphile.makeWorkerUtils(options);
  await producer.migrate();
  let inserted = 0;
  async function task(payload) {
    await insert(payload.n);
    inserted += 1;
    progress.emit(inserted === jobs ? "last" : "one");
  }
  const start = (more) => graphile.run({ ...options, taskList: { [TASK]: task }, ...more });
  const figure = await measure(producer, start);
  await producer.release();
  return figure;
}

const worker = {
  localQueue: { size: FETCHED_AT_ONCE },
  completeJobBatchDelay: 0,
  failJobBatchDelay: 0,
};

async function graphileRate(producer, start) {
  const ms = await elapsedMs(async () => {
    for (const numbers of chunks()) {
      await producer.addJobs(numbers.map((n) => ({ identifier: TASK, payload: { n } })));
    }
    // Without statistics the query that fetches jobs gets a slow plan.
    await pool.query("ANALYZE graphile_worker._private_jobs");
    const last = once(progress, "last");
    const runner = await start({ concurrency: CONNECTIONS, preset: { worker } });
    await last;
    await runner.stop();
  });
  return (jobs * 1000) / ms;
}

async function graphileClientsRate(producer, start) {
  const runner = await start({ concurrency: CONNECTIONS, preset: { worker } });
  const ms = await elapsedMs(async () => {
    await Promise.all([once(progress, "last"), addOneByOne((n) => producer.addJob(TASK, { n }))]);
    await runner.stop();
  });
  return (jobs * 1000) / ms;
}

async function graphileMedianMs(producer, start) {
  const runner = await start({ concurrency: 4 });
  const samples = [];
  for (let n = 1; n <= jobs; n += 1) {
    const effect = once(progress, n === jobs ? "last" : "one");
    samples.push(await elapsedMs(() => Promise.all([producer.addJob(TASK, { n }), effect])));
    await sleep(PAUSE_MS);
  }
  await runner.stop();
  return samples.toSorted((a, b) => a - b)[Math.floor(jobs / 2)];
}

async function withBoss(measure) {
  const boss = new PgBoss({ database: process.env.PGDATABASE });
  boss.on("error", die);
  await boss.start();
  await boss.createQueue(TASK);
  let taken = 0;
  async function work() {
    while (taken < jobs) {
      const fetched = await boss.fetch(TASK, { batchSize: FETCHED_AT_ONCE });
      taken += fetched.length;
      if (fetched.length > 0) {
        await Promise.all(fetched.map(({ data }) => insert(data.n)));
        await boss.complete(TASK, fetched.map(({ id }) => id));
      } else {
        await sleep(PAUSE_MS);
      }
    }
  }
  // With two workers, one inserts while the other fetches or completes.
  const ms = await elapsedMs(() => measure(boss, () => Promise.all([work(), work()])));
  await boss.stop();
  return (jobs * 1000) / ms;
}

async function bossInBulk(boss, work) {
  for (const numbers of chunks()) {
    await boss.insert(TASK, numbers.map((n) => ({ data: { n } })));
  }
  await pool.query("ANALYZE");
  await work();
}

function bossFromClients(boss, work) {
  return Promise.all([addOneByOne((n) => boss.send(TASK, { n })), work()]);
}

const measures = {
  "graphile-worker": () => withGraphile(graphileRate),
  "graphile-worker-clients": () => withGraphile(graphileClientsRate),
  "graphile-worker-latency": () => withGraphile(graphileMedianMs),
  "pg-boss": () => withBoss(bossInBulk),
  "pg-boss-clients": () => withBoss(bossFromClients),
};
console.log(await measures[process.argv[2]]());
await pool.end();
