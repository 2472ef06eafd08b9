// What an action is about. A dialog may stay open for long, and others act meanwhile.
import { call } from "../api/rpc";
import type { Action, Queue, Report, Schedule } from "../api/types";

const TIMEOUT_MS = 5000;

export interface Subject {
  /** The parameters of `actions` for it. */
  about: Record<string, string>;
  /** Whether it is still as the page showed it, in all that the dialog's words rest on. */
  isAsShown: () => Promise<boolean>;
}

export async function latestAction({ about }: Subject): Promise<Action | undefined> {
  return (await call("actions", { ...about, limit: 1 }, TIMEOUT_MS)).actions[0];
}

export function groupSubject(shown: Report): Subject {
  const { key } = shown;
  const gist = (report: Report) =>
    [
      report.accepted_at,
      report.round,
      report.revision,
      report.settled,
      report.paused,
      report.settled && report.counts.unknown,
    ].join();
  return {
    about: { key },
    isAsShown: async () =>
      gist(await call("status", { key, limit: 0 }, TIMEOUT_MS)) === gist(shown),
  };
}

export function queueSubject({ name, paused }: Queue): Subject {
  return {
    about: { queue: name },
    isAsShown: async () => {
      const { queues } = await call("info", { activity: true }, TIMEOUT_MS);
      return queues.some((queue) => queue.name === name && queue.paused) === paused;
    },
  };
}

export function scheduleSubject({ name, paused, changed_at }: Schedule): Subject {
  return {
    about: { schedule: name },
    isAsShown: async () => {
      const now = await call("schedule_show", { name, limit: 1 }, TIMEOUT_MS);
      return now.paused === paused && now.changed_at === changed_at;
    },
  };
}
