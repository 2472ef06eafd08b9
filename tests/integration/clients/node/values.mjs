// Parameters and results keep their exact values.

import assert from "node:assert/strict";
import { ExactNumber, pgArray, SettleError, Timestamp } from "settle-client";
import { client, effects, failure, group, insert, test } from "./harness.mjs";

const settle = client();
let keys = 0;

async function row(sql, params, settings) {
  const [job] = await settle.all([{ sql, params, settings }], { key: `values ${++keys}` });
  return job.rows[0];
}

/** Checks a list of [SQL expression, native value]. */
async function check(cases, settings) {
  const columns = cases.map(([sql], index) => `${sql} AS c${index}`);
  const values = Object.values(await row(`SELECT ${columns}`, [], settings));
  assert.deepEqual(values.map((value, index) => [cases[index][0], value]), cases);
}

const april = new Timestamp(Date.UTC(2026, 3, 3, 10, 0, 0, 123), 456);

test("results become native values", () => check([
  ["true", true], ["false", false], ["NULL::int", null], ["-7::int2", -7], ["'7'::text", "7"],
  ["9007199254740993", 9007199254740993n], ["1::int8", 1n], ["19.90", "19.90"],
  ["0.1::float8 + 0.2", 0.1 + 0.2], ["'NaN'::float4", NaN], ["'-inf'::float8", -Infinity],
  ["'\\x00ff'::bytea", Buffer.from([0, 255])], ["'é😀'", "é😀"],
  ["date '2026-04-03'", "2026-04-03"], ["timestamp '2026-04-03 10:00'", "2026-04-03 10:00:00"],
  ["interval '1 mon'", "1 mon"], ["ROW(1, 2)", "(1,2)"],
  ["'{{1,NULL},{3,4}}'::int8[]", [[1n, null], [3n, 4n]]], ["'{}'::int[]", []],
  [String.raw`ARRAY['NULL', NULL, '', 'a,"}\']`, ["NULL", null, "", 'a,"}\\']],
  ["'[0:1]={1,2}'::int[]", "[0:1]={1,2}"],
  ["ARRAY[box '(1,1),(0,0)', '(2,2),(0,0)']", "{(1,1),(0,0);(2,2),(0,0)}"],
  ["ARRAY['\\x01'::bytea]", [Buffer.from([1])]],
]));

test("a double that the server rounds out of range stays text", () => check([
  ["1.7976931348623157e308::float8", "1.79769313486232e+308"], ["'inf'::float8", Infinity],
  ["ARRAY[-1.7976931348623157e308::float8]", ["-1.79769313486232e+308"]],
], { extra_float_digits: 0 }));

test("numbers in JSON are not rounded", () => check([
  ["'[1, 19.90, 1e2, -0.0, 9007199254740993]'::json", [1, 19.9, 100, -0, 9007199254740993n]],
  ["'[0.10000000000000000001, 1e400, 1e-400, 9007199254740993.0]'::json",
   ["0.10000000000000000001", "1e400", "1e-400", "9007199254740993.0"]
     .map((text) => new ExactNumber(text))],
  [String.raw`'{"__proto__": {"a": "\"\\"}, "b": [], "c": {}, "d": null}'::jsonb`,
   JSON.parse(String.raw`{"__proto__": {"a": "\"\\"}, "b": [], "c": {}, "d": null}`)],
]));

test("a time keeps its microseconds in any zone, and a doubtful one stays text", async () => {
  const time = "timestamptz '2026-04-03 10:00:00.123456Z'";
  await check([
    [time, april], [`ARRAY[${time}]`, [april]],
    ["timestamptz '0099-01-01 00:00:00.00001Z'",
     new Timestamp(Date.parse("0099-01-01T00:00Z"), 10)],
    ["timestamptz 'infinity'", "infinity"],
    ["timestamptz '0044-03-15 BC'", "0044-03-15 00:00:00-03:30:52 BC"],
  ], { TimeZone: "America/St_Johns" });
  await check([[time, "03/04/2026 10:00:00.123456 UTC"],
               ["'\\x5c78ff41'::bytea", Buffer.from("5c78ff41", "hex")]],
              { TimeZone: "UTC", DateStyle: "SQL, DMY", bytea_output: "escape" });
  assert.equal(JSON.stringify(april), '"2026-04-03T10:00:00.123456Z"');
});

test("parameters arrive unchanged", async () => {
  const exact = { big: 2n ** 70n + 1n, fine: new ExactNumber("0.10000000000000000001") };
  const texts = ["NULL", null, 'a,"}\\', ""];
  assert.deepEqual(await row(
    `SELECT $1::numeric AS a, $2::timestamptz AS b, $3::timestamptz AS c, $4::bytea AS d,
            $5::jsonb AS e, $6::text[] AS f, $7::int8[] AS g, $8::float8 AS h`,
    [10n ** 40n + 1n, april, new Date(0), new Uint8Array([9, 1, 2]).subarray(1), exact,
     pgArray(texts), pgArray([[1n], [2]]), 5e-324]),
  { a: `1${"0".repeat(39)}1`, b: april, c: new Timestamp(0), d: Buffer.from([1, 2]), e: exact,
    f: texts, g: [[1n], [2n]], h: 5e-324 });
});

test("a group from show is the same work", async () => {
  await settle.run(group("shown", { sql: "SELECT $1", params: [new ExactNumber("19.90")] }));
  const shown = await settle.call("show", { key: "shown" });
  assert.equal((await settle.run(shown.group)).replayed, true);
});

test("a parameter that would arrive as something else is refused", async () => {
  const circle = {};
  circle.self = circle;
  for (const bad of [undefined, NaN, Infinity, 2 ** 53, new Date(NaN), new Map(), () => 1,
                     Promise.resolve(), Symbol(), Array(1), { deep: [NaN] }, circle]) {
    const error = await failure(settle.run(group("bad", insert(bad))), SettleError, "invalid");
    assert.match(error.message, /^jobs\[0\]\.params\[0\]/);
  }
  assert.deepEqual(await effects(), []);
});
