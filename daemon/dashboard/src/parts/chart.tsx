// A bar for each step of time. The arrow keys and the pointer read out each one.
import { type KeyboardEvent, useState } from "react";
import type { Step } from "../api/types";
import { clock } from "../words";

export function Chart(props: {
  title: string;
  tone: string;
  steps: Step[];
  /** What the caption says while no bar is chosen. */
  headline: string;
  value: (step: Step) => number;
  format: (value: number) => string;
  describe: (step: Step) => string;
}) {
  const { steps, value } = props;
  const [chosen, choose] = useState<number>();
  const step = chosen === undefined ? undefined : steps[chosen];
  const most = Math.max(...steps.map(value));
  const move = (event: KeyboardEvent) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by) choose(Math.max(0, Math.min(steps.length - 1, (chosen ?? steps.length) + by)));
  };
  const minute = (at?: Step) => (at ? clock(at.at).slice(0, -3) : "");
  return (
    <figure className={`chart ${props.tone}`}>
      <figcaption>
        <span>
          {props.title}
          {step && `, ${minute(step)}`}
        </span>
        <strong aria-live={step ? "polite" : "off"}>
          {step ? props.describe(step) : props.headline}
        </strong>
      </figcaption>
      <div className="scale">{most > 0 ? props.format(most) : "\u00a0"}</div>
      <div
        className="bars"
        tabIndex={0}
        role="group"
        aria-label={`${props.title}; use the arrow keys`}
        onKeyDown={move}
        onBlur={() => choose(undefined)}
        onPointerLeave={() => choose(undefined)}
      >
        {steps.map((each, index) => (
          <div
            key={each.at}
            className={index === chosen ? "chosen" : undefined}
            onPointerEnter={() => choose(index)}
          >
            {value(each) > 0 && <i style={{ height: `${(100 * value(each)) / most}%` }} />}
          </div>
        ))}
      </div>
      <div className="scale">
        <span>{minute(steps[0])}</span>
        <span>now</span>
      </div>
    </figure>
  );
}
