// The code in docs/node.md, which test_node.py has put into checkout.mjs and filing.mjs.

import assert from "node:assert/strict";
import { client, column, connected, pool, test } from "./harness.mjs";
import { checkout } from "./checkout.mjs";
import { filing } from "./filing.mjs";

test("the checkout handler charges once, and only with stock", async () => {
  await pool.query(`CREATE TABLE charges (order_id int, amount numeric, id serial);
                    CREATE TABLE stock AS SELECT 'tea' AS item, 1 AS n`);
  const order = (id) => ({ id, item: "tea", amount: "19.90" });
  const { signal } = new AbortController();
  assert.deepEqual(await checkout(order(1), AbortSignal.abort()),
                   { status: 409, why: "aborted", applied: 0 });
  assert.deepEqual(await checkout(order(2), signal), { status: 201, charge: 1 });
  assert.deepEqual(await checkout(order(2), signal), { status: 201, charge: 1 });
  assert.deepEqual(await checkout(order(3), signal),
                   { status: 409, why: "job_rejected", applied: 0 });
  assert.deepEqual(await column("SELECT order_id || ' ' || amount FROM charges"), ["2 19.90"]);
});

test("a shipment is filed with its order", async () => {
  await pool.query(`CREATE TABLE orders (id int);
                    CREATE FUNCTION book_shipment(int) RETURNS int LANGUAGE sql
                    AS 'SELECT id FROM orders WHERE id = $1'`);
  const report = await connected((db) => filing(db, client()));
  assert.deepEqual(report.jobs[0].rows, [{ book_shipment: 1042 }]);
});
