// Files a group inside the caller's own transaction.

import { SettleError } from "./errors.js";
import type { Group } from "./group.js";
import { writeJson } from "./json_write.js";

/** A client of node-postgres, or anything with such a `query`. */
export interface Connection {
  query(text: string, values: string[]): PromiseLike<{ rows: unknown[] }>;
}

// Both casts to text keep a driver from converting what passes through it.
const SUBMIT = "SELECT settle.submit($1::text::json)::text AS id";
const DOCUMENT_BYTES_MAX = 64 << 20;

/**
 * The group runs if the connection's transaction commits. Returns its id in `settle.requests`.
 * The driver's errors are passed on as they are.
 */
export async function file(connection: Connection, group: Group,
                           ...more: never[]): Promise<bigint> {
  if (more.length > 0) throw new SettleError("invalid", "file takes no options");
  if ("idleCount" in connection) {
    throw new SettleError("invalid", "a pool would file the group outside your transaction: "
      + "pass the client that ran BEGIN");
  }
  const document = writeJson(group);
  if (Buffer.byteLength(document) > DOCUMENT_BYTES_MAX) {
    throw new SettleError("too_large", "the group is over 64 MiB");
  }
  const { rows } = await connection.query(SUBMIT, [document]);
  return BigInt((rows[0] as { id: string }).id);
}
