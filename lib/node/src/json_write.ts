// Writes JSON, and refuses what JSON.stringify would silently turn into null, {} or another number.

import { SettleError } from "./errors.js";
import { ExactNumber, looksRounded } from "./json_read.js";
import { confusionOf } from "./references.js";

const DEPTH_MAX = 64;

/** JSON that is already written, and so cannot be changed by the caller between two attempts. */
export class Written {
  constructor(readonly json: string) {}
}

function refuse(path: string, problem: string): never {
  throw new SettleError("invalid", `${path}: ${problem}`);
}

function writeString(value: string, path: string): string {
  if (/[\0\p{Surrogate}]/u.test(value)) {
    refuse(path, "has a NUL or half of a surrogate pair, which PostgreSQL's text cannot hold");
  }
  return JSON.stringify(value);
}

function writeNumber(value: number, path: string): string {
  if (!Number.isFinite(value)) refuse(path, `is ${value}; if you mean that, pass it as a string`);
  if (looksRounded(value)) {
    refuse(path, "is beyond 2^53, and may have been rounded; pass a BigInt or a string");
  }
  return Object.is(value, -0) ? "-0" : String(value);
}

function writeDate(value: Date, path: string): string {
  const year = value.getUTCFullYear();
  if (!(year >= 1 && year <= 9999)) refuse(path, "is not a Date of the years 1 to 9999");
  return `"${value.toISOString()}"`;
}

function writeObject(value: object, path: string, depth: number): string {
  if (value instanceof Written) return value.json;
  if (value instanceof ExactNumber) return value.text;
  if (depth > DEPTH_MAX) refuse(path, "is nested too deeply, or contains itself");
  if (Array.isArray(value)) {
    const items = Array.from(value, (item, index) => write(item, `${path}[${index}]`, depth + 1));
    return `[${items.join(",")}]`;
  }
  // Unlike instanceof, the tag also knows objects from another realm, such as a test runner's.
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind === "Date") return writeDate(value as Date, path);
  if (kind === "Uint8Array") return `"\\\\x${Buffer.from(value as Uint8Array).toString("hex")}"`;
  if ("toJSON" in value && typeof value.toJSON === "function") {
    return write((value as { toJSON(): unknown }).toJSON(), path, depth + 1);
  }
  if (kind !== "Object") refuse(path, `is a ${kind}, which has no JSON form`);
  const confusion = confusionOf(value, path);
  if (confusion) refuse(path, confusion);
  const members = Object.entries(value)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) =>
      `${writeString(name, path)}:${write(member, path ? `${path}.${name}` : name, depth + 1)}`);
  return `{${members.join(",")}}`;
}

function write(value: unknown, path: string, depth: number): string {
  switch (typeof value) {
    case "string":
      return writeString(value, path);
    case "boolean":
    case "bigint":
      return String(value);
    case "number":
      return writeNumber(value, path);
    case "object":
      return value === null ? "null" : writeObject(value, path, depth);
    case "undefined":
      return refuse(path, "is undefined; for NULL, pass null");
    default:
      return refuse(path, `is a ${typeof value}, which has no JSON form`);
  }
}

/** `path` is what an error calls the value. */
export function writeJson(value: unknown, path = ""): string {
  return write(value, path, 0);
}

/** A copy of an object, whose members are written now. Their paths begin with `prefix`. */
export function writeMembers(object: object, prefix = ""): Record<string, Written> {
  return Object.fromEntries(Object.entries(object)
    .filter(([, member]) => member !== undefined)
    .map(([name, member]) => [name, new Written(writeJson(member, prefix + name))]));
}
