// How far a group has come, how fast it goes and how long it still needs.
import { useRef } from "react";
import type { Trace } from "../api/types";
import { duration, instant, number } from "../words";

const WINDOW_MS = 30_000;

export function Progress({ trace }: { trace: Trace }) {
  const { counts, growth } = trace;
  const inRows = growth !== null && growth.rows !== null;
  const unit = inRows ? "rows" : "jobs";
  const done = inRows ? (growth.rows_done ?? 0) : counts.fulfilled + counts.rejected;
  // Any other group that finds its jobs does not know how many there will be.
  const total = inRows ? growth.rows : growth && !trace.settled ? null : counts.total;

  const now = instant(trace.now ?? trace.accepted_at);
  const seen = useRef<{ at: number; done: number }[]>([]);
  seen.current = seen.current.filter(
    (old) => old.at < now && old.at > now - WINDOW_MS && old.done <= done,
  );
  const oldest = seen.current[0];
  seen.current.push({ at: now, done });
  const perMs = oldest && !trace.settled ? (done - oldest.done) / (now - oldest.at) : undefined;

  const rate = (perMs ?? 0) * 1000;
  const outOf = total === null ? "" : ` of ${inRows ? "about " : ""}${number(total)}`;
  const facts = [
    `${number(done)}${outOf} ${unit} done`,
    oldest && perMs === 0 && `none in the last ${duration(now - oldest.at)}`,
    perMs && `about ${rate < 10 ? rate.toPrecision(2) : number(Math.round(rate))} a second`,
    perMs && total !== null && total > done && `about ${duration((total - done) / perMs)} left`,
  ];
  return (
    <div className="progress">
      <progress
        aria-label="Progress"
        {...(total ? { max: total, value: Math.min(done, total) } : {})}
      />
      <span>{facts.filter(Boolean).join(" · ")}</span>
    </div>
  );
}
