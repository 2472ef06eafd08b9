// A group's verdict, state and effect, kept apart.
import type { Summary } from "../api/types";
import { hasFailed, isUndoing, number } from "../words";
import { Badge } from "./basics";

export function VerdictBadge({ of }: { of: Summary }) {
  const partly = of.verdict === "fulfilled" && hasFailed(of);
  return partly ? <Badge tone="warn">with failures</Badge> : <Badge>{of.verdict}</Badge>;
}

export function StateBadge({ of }: { of: Summary }) {
  const state = isUndoing(of) ? "undoing" : of.counts.running > 0 ? "running" : "waiting";
  return <Badge>{of.settled ? "settled" : of.paused ? "paused" : state}</Badge>;
}

export function EffectBadges({ of }: { of: Summary }) {
  const { applied, total, undone, unknown } = of.counts;
  const nothing = of.settled ? "none" : "none so far";
  return (
    <span className="badges">
      {unknown > 0 && <Badge tone="warn">{`${number(unknown)} unknown`}</Badge>}
      {applied > 0 && (
        <Badge tone={hasFailed(of) ? "warn" : "good"}>
          {number(applied) + (of.settled ? ` of ${number(total)} applied` : " applied so far")}
        </Badge>
      )}
      {undone > 0 && <Badge>{`${number(undone)} undone`}</Badge>}
      {applied + undone + unknown === 0 && <Badge>{nothing}</Badge>}
    </span>
  );
}
