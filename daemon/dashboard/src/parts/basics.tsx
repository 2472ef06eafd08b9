// The small pieces that every page is made of.
import { type ReactNode, useEffect } from "react";
import { type Live, refreshAll } from "../api/live";
import { link } from "../route";
import { clock } from "../words";

// eslint-disable-next-line no-control-regex
const INVISIBLE = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f\u200b\u202a-\u202e\u2066-\u2069]/g;

/** Users' text, in which nothing can hide or turn its neighbours round. */
export function Text({ children }: { children: string }) {
  const escape = (found: string) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return <bdi>{children.replace(INVISIBLE, escape)}</bdi>;
}

export function GroupLink({ of }: { of: string }) {
  return (
    <a className="name" href={link("group", { key: of })}>
      <Text>{of}</Text>
    </a>
  );
}

export function Time({ of }: { of: string | null }) {
  return of ? (
    <time dateTime={of} title={of}>
      {clock(of)}
    </time>
  ) : (
    <span className="faint">–</span>
  );
}

export type Tone = "good" | "bad" | "warn" | "busy" | "calm";

const SIGNS: Record<Tone, string> = { good: "✓", bad: "✕", warn: "!", busy: "▸", calm: "○" };
const TONES: Record<string, Tone | undefined> = {
  fulfilled: "good",
  succeeded: "good",
  applied: "good",
  up: "good",
  active: "good",
  rejected: "bad",
  failed: "bad",
  down: "bad",
  overdue: "bad",
  unknown: "warn",
  paused: "warn",
  skipped: "warn",
  running: "busy",
  undoing: "busy",
  pending: "busy",
};

/** A word with a sign and a colour; the word alone says it all. */
export function Badge({ children, tone }: { children: string; tone?: Tone }) {
  const shown = tone ?? TONES[children] ?? "calm";
  return (
    <span className={`badge ${shown}`}>
      <span aria-hidden="true">{SIGNS[shown]}</span> {children}
    </span>
  );
}

export function Page(props: {
  title: string;
  above?: ReactNode;
  tools?: ReactNode;
  children: ReactNode;
}) {
  useEffect(() => {
    document.title = `${props.title} · Settle`;
  }, [props.title]);
  return (
    <>
      <header className="page-head">
        <div>
          {props.above && <div className="above">{props.above}</div>}
          <h1>
            <Text>{props.title}</Text>
          </h1>
        </div>
        <div className="tools">{props.tools}</div>
      </header>
      {props.children}
    </>
  );
}

export function Card(props: { title: string; tools?: ReactNode; children: ReactNode }) {
  return (
    <section className="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        <div className="tools">{props.tools}</div>
      </header>
      {props.children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Note({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div className={`note ${tone}`}>
      <span aria-hidden="true">{SIGNS[tone]}</span>
      <div>{children}</div>
    </div>
  );
}

const TROUBLES: Record<string, string | undefined> = {
  not_found: "Not found",
  forbidden: "Your token may not see this",
  unreachable: "The daemon is out of reach",
  invalid: "This link has a mistake",
};

/** Shows the data, or that it is on its way, or why there is none. */
export function Loaded<T>({ live, children }: { live: Live<T>; children: (data: T) => ReactNode }) {
  if (live.data !== undefined) {
    return (
      <div className={live.error ? "loaded stale" : "loaded"}>
        {live.error && (
          <span className="stale-mark" title={live.error.message}>
            Not up to date
          </span>
        )}
        {children(live.data)}
      </div>
    );
  }
  if (!live.error) {
    return (
      <div className="loading" role="status" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  }
  return (
    <div className="empty" role="alert">
      <strong>{TROUBLES[live.error.code] ?? "This cannot be shown now"}</strong>
      <p>
        <Text>{live.error.message}</Text>
      </p>
      <button onClick={refreshAll}>Try again</button>
    </div>
  );
}

/** Leaves out those without a value. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  const given = Object.entries(of).filter(([, value]) => value !== null && value !== undefined);
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === "string" ? <Text>{value}</Text> : value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Choice(props: {
  label: string;
  value: string | undefined;
  options: Record<string, string>;
  choose: (value: string) => void;
}) {
  return (
    <label className="field">
      <span>{props.label}</span>
      <select value={props.value ?? ""} onChange={(event) => props.choose(event.target.value)}>
        {Object.entries(props.options).map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Links to the first page and the next. */
export function Pager({ first, next }: { first?: string; next?: string }) {
  return (first ?? next) ? (
    <nav className="pager" aria-label="Pages">
      {first && (
        <a className="button" href={first}>
          First page
        </a>
      )}
      {next && (
        <a className="button" href={next}>
          Next page
        </a>
      )}
    </nav>
  ) : null;
}
