// Each round in time: attempts as bars, with the verdict, cancels and late commits marked.
import type { GroupEvent, Trace } from "../api/types";
import { Empty, Time } from "../parts/basics";
import { duration, instant } from "../words";

const LANES_MAX = 25;
const ENDINGS = ["fulfilled", "rejected", "cancelled", "retrying", "undone"];

interface Attempt {
  from: number;
  to: number;
  ending: string;
}

interface Lane {
  name: string;
  attempts: Attempt[];
  cancels: number[];
  words: string;
}

function laneOf(events: GroupEvent[], verdict: GroupEvent | undefined, now: number) {
  const attempts: Attempt[] = [];
  const cancels: number[] = [];
  for (const { event, at } of events) {
    const last = attempts[attempts.length - 1];
    if (event === "started") attempts.push({ from: instant(at), to: now, ending: "running" });
    if (event === "cancel_requested") cancels.push(instant(at));
    if (ENDINGS.includes(event) && last?.ending === "running") {
      Object.assign(last, { to: instant(at), ending: event });
    }
  }
  const last = attempts[attempts.length - 1];
  const committed = last?.ending === "fulfilled" && events[events.length - 1]?.effect !== "none";
  const late = verdict?.verdict === "rejected" && last && last.to > instant(verdict.at);
  const words =
    committed && cancels.length > 0
      ? "committed despite a cancel"
      : committed && late
        ? "committed after the verdict"
        : (last?.ending ?? "");
  return {
    attempts,
    cancels,
    words: attempts.length > 1 ? `${words}, ${attempts.length} attempts` : words,
  };
}

function lanesOf(events: GroupEvent[], verdict: GroupEvent | undefined, now: number): Lane[] {
  const byName = new Map<string, GroupEvent[]>();
  for (const event of events) {
    if (event.job === null) continue;
    const name = `${event.undo ? "Undo" : "Job"} ${event.job}`;
    byName.set(name, [...(byName.get(name) ?? []), event]);
  }
  const lanes = [...byName].map(([name, own]) => ({ name, ...laneOf(own, verdict, now) }));
  return lanes.filter((lane) => lane.attempts.length > 0);
}

function Round({ events, round, now }: { events: GroupEvent[]; round: number; now: number }) {
  const verdict = events.find(({ event }) => event === "verdict");
  const settled = events.some(({ event }) => event === "settled");
  const lanes = lanesOf(events, verdict, now);
  const times = events.map(({ at }) => instant(at));
  const start = Math.min(...times);
  const length = Math.max(...times, settled ? 0 : now) - start || 1;
  const share = (ms: number) => `${Math.min(100, (100 * ms) / length)}%`;
  const verdictMs = verdict && instant(verdict.at) - start;
  return (
    <div className="round">
      <h3>
        Round {round}{" "}
        <span className="faint">
          <Time of={events[0]?.at ?? null} />, {duration(length)}
          {settled ? "" : " so far"}
          {verdict && `; ${verdict.verdict ?? ""} after ${duration(verdictMs ?? 0)}`}
        </span>
      </h3>
      {lanes.slice(0, LANES_MAX).map((lane) => (
        <div className="lane" key={lane.name}>
          <span>{lane.name}</span>
          <div className="track" aria-hidden="true">
            {lane.attempts.map(({ from, to, ending }) => (
              <i
                key={from}
                className={ending}
                title={`${ending}, ${duration(to - from)}`}
                style={{
                  left: share(from - start),
                  width: share(Math.min(to, start + length) - from),
                }}
              />
            ))}
            {verdictMs !== undefined && <b style={{ left: share(verdictMs) }} />}
            {lane.cancels.map((at) => (
              <u key={at} style={{ left: share(at - start) }}>
                ▼
              </u>
            ))}
          </div>
          <span className={lane.words.startsWith("committed") ? "late" : "faint"}>
            {lane.words}
          </span>
        </div>
      ))}
      {lanes.length > LANES_MAX && (
        <p className="faint">These are the first {LANES_MAX} on this page.</p>
      )}
    </div>
  );
}

export function Timeline({ trace }: { trace: Trace }) {
  const events = trace.events ?? [];
  const rounds = [...new Set(events.map(({ round }) => round))];
  if (!events.some(({ event }) => event === "started")) {
    return <Empty title="No job on this page has started" />;
  }
  return (
    <div className="body">
      {rounds.map((round) => (
        <Round
          key={round}
          round={round}
          now={instant(trace.now ?? trace.accepted_at)}
          events={events.filter((event) => event.round === round)}
        />
      ))}
      <p className="faint legend">
        <span>┆ the verdict</span> <span>▼ a cancel was sent</span>
        {trace.events_truncated && <span>There are more attempts than are shown.</span>}
      </p>
    </div>
  );
}
