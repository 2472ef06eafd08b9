// Turns a result's text into native values. What has no exact native form stays text.

import { readArray } from "./arrays.js";
import { readJson } from "./json_read.js";
import type { Result, Row } from "./report.js";
import { readTimestamp } from "./timestamp.js";

function readBytes(text: string): Uint8Array {
  if (text.startsWith("\\x")) return Buffer.from(text.slice(2), "hex");
  const unescaped = text.replace(/\\(\\|[0-7]{3})/g, (_, code: string) =>
    code === "\\" ? code : String.fromCharCode(parseInt(code, 8)));
  return Buffer.from(unescaped, "latin1");
}

function readFloat(text: string): number | string {
  const number = Number(text);
  // With few extra_float_digits, the server rounds the largest double up to what none can hold.
  return Math.abs(number) === Infinity && !text.endsWith("Infinity") ? text : number;
}

function readDocument(text: string): unknown {
  try {
    return readJson(text);
  } catch {
    // PostgreSQL may nest deeper than our stack. That must not cost the caller the report.
    return text;
  }
}

const READERS = new Map<string, (text: string) => unknown>([
  ["boolean", (text) => text === "t"],
  ["smallint", Number],
  ["integer", Number],
  ["oid", Number],
  ["bigint", BigInt],
  ["real", readFloat],
  ["double precision", readFloat],
  ["bytea", readBytes],
  ["json", readDocument],
  ["jsonb", readDocument],
  ["timestamp with time zone", readTimestamp],
]);

function readerOf(type: string): (text: string) => unknown {
  // Boxes are the one built-in type whose arrays are not divided by commas.
  if (!type.endsWith("[]") || type === "box[]") return READERS.get(type) ?? String;
  const readItem = readerOf(type.slice(0, -2));
  return (text) => readArray(text, readItem);
}

export function readRows(result: Result | null): Row[] {
  if (!result) return [];
  const columns = result.columns.map((name, index) =>
    ({ name, read: readerOf(result.column_types?.[index] ?? "text") }));
  return result.rows.map((row) => Object.fromEntries(columns.map(({ name, read }, index) => {
    const text = row[index] ?? null;
    return [name, text === null ? null : read(text)];
  })));
}
