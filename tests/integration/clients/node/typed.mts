// An application in TypeScript. It is only compiled, against the installed package's types.

import pg from "pg";
import { GroupFailed, Settle, type Effect } from "settle-client";

export async function use(settle: Settle, db: pg.PoolClient): Promise<Effect | undefined> {
  const jobs = [{ sql: "SELECT $1, $2", params: [1n, new Date()] }];
  await settle.file(db, { key: "k", jobs });
  // @ts-expect-error A group needs a key.
  await settle.all(jobs, {});
  // @ts-expect-error A parameter may not be undefined.
  await settle.run({ key: "k", jobs: [{ sql: "SELECT $1", params: [undefined] }] });
  for await (const event of await settle.watch()) {
    if (event.event !== "gap") await settle.wait(event.key);
  }
  try {
    return (await settle.race(jobs, { key: "k", signal: AbortSignal.timeout(1) })).effect;
  } catch (error) {
    if (error instanceof GroupFailed) return error.report.jobs[0]?.effect;
    throw error;
  }
}
