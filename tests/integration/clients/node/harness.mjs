// What the suites share. test_node.py starts the daemons, and names them in the environment.

import assert from "node:assert/strict";
import { once } from "node:events";
import { Socket } from "node:net";
import { test as nodeTest } from "node:test";
import { setTimeout } from "node:timers/promises";
import pg from "pg";
import { Settle } from "settle-client";

const TIMEOUT_MS = 30_000;
const LOCK_CLASS = Number(process.env.LOCK_CLASS);

// Two daemons with one home, a daemon without its database, and a path where none listens.
export const { ADDRESS, PEER, CUT_OFF, NOBODY } = process.env;
export const pool = new pg.Pool({ allowExitOnIdle: true });

export const client = (options) => new Settle({ address: ADDRESS, ...options });
export const group = (key, ...jobs) => ({ key, jobs });
export const insert = (name, lock = null) =>
  ({ sql: "SELECT effect($1, $2)", params: [name, lock] });
export const fails = (lock = null) => ({ sql: "SELECT fail('boom', $1)", params: [lock] });
export const outcomes = (report) => report.jobs.map((job) => `${job.state}/${job.effect}`);

export async function column(text, ...values) {
  return (await pool.query({ text, values, rowMode: "array" })).rows.map(([value]) => value);
}

export const effects = () => column("SELECT name FROM effects ORDER BY id");

export async function until(condition) {
  const giveUpAt = Date.now() + TIMEOUT_MS;
  while (!await condition()) {
    assert.ok(Date.now() < giveUpAt, `waited too long for ${condition}`);
    await setTimeout(5);
  }
}

/** The error with which a promise rejects, which must be of exactly this class. */
export async function failure(promise, type, code) {
  const error = await promise.then(() => assert.fail("it did not reject"), (thrown) => thrown);
  assert.equal(error.constructor, type, error.stack);
  if (code) assert.equal(error.code, code, error.stack);
  return error;
}

export async function connected(body) {
  const connection = await pool.connect();
  try {
    return await body(connection);
  } finally {
    await connection.query("SELECT pg_advisory_unlock_all()");
    connection.release();
  }
}

/** Stops jobs at `lock` while `body` runs. */
export function holding(lock, body) {
  return connected(async (holder) => {
    await holder.query("SELECT pg_advisory_lock($1, $2)", [LOCK_CLASS, lock]);
    return body();
  });
}

export function waiter(lock) {
  return until(async () => (await column(
    `SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
     WHERE datname = current_database() AND NOT granted AND (classid, objid) = ($1, $2)`,
    LOCK_CLASS, lock)).length > 0);
}

let control;

/** Calls a method of pytest's first Daemon, such as "kill". */
export async function daemon(method) {
  control ??= new Socket({ fd: Number(process.env.CONTROL_FD) });
  control.ref().write(`${method}\n`);
  await once(control, "data");
  control.unref();
}

/** A test that begins with no effects. */
export function test(name, body) {
  nodeTest(name, { timeout: TIMEOUT_MS }, async () => {
    await pool.query("DELETE FROM effects");
    await body();
  });
}
