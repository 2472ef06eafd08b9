// The limits that `resume` can set, for a group or a queue.
import type { Numeric } from "../api/json";
import { CallError } from "../api/rpc";
import { number } from "../words";
import type { Field, Values } from "./dialog";

export interface Pace {
  concurrency: number | null;
  rate: Numeric | null;
}

export function paceText({ concurrency, rate }: Pace): string {
  const limits = [
    concurrency && `${number(concurrency)} at once`,
    rate && `${number(rate)} a second`,
  ];
  return limits.filter(Boolean).join(", ") || "no limit";
}

export const PACE_FIELDS: Field[] = [
  { name: "concurrency", label: "Jobs at once", hint: "as it is", pattern: "[0-9]+" },
  { name: "rate", label: "Starts a second", hint: "as it is", pattern: "[0-9]*[.]?[0-9]+" },
];

/** A field that is left empty changes nothing. */
export function paceParams(values: Values, isPaused: boolean): Record<string, number> {
  const given = PACE_FIELDS.filter(({ name }) => values[name]);
  if (given.length === 0 && !isPaused) throw new CallError("invalid", "Give a new limit.");
  return Object.fromEntries(given.map(({ name }) => [name, Number(values[name])]));
}
