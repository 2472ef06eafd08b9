// Data that keeps itself up to date.
import { useEffect, useRef, useState } from "react";
import { asCallError, type CallError } from "./rpc";

export interface Live<T> {
  /** The last good answer, also while `error` is set. */
  data?: T;
  error?: CallError;
}

const CHANGED = "settle-changed";
// A call that was slow is followed by this many times its length of rest.
const REST = 10;

/** Has every page ask again now. */
export function refreshAll(): void {
  dispatchEvent(new Event(CHANGED));
}

/**
 * Loads at once, and again `everyMs` after each answer while the tab shows. Data of another
 * `subject` is never given. A new `version` loads again, and the old data stays meanwhile.
 */
export function useLive<T>(
  subject: string,
  everyMs: number,
  load: () => Promise<T>,
  version = "",
): Live<T> {
  const [state, setState] = useState<Live<T> & { subject?: string }>({});
  const latest = useRef({ load, everyMs });
  latest.current = { load, everyMs };

  useEffect(() => {
    let timer: number | undefined;
    let asked = 0;
    const ask = async () => {
      const turn = ++asked;
      const began = performance.now();
      clearTimeout(timer);
      let next: Live<T>;
      try {
        next = { data: await latest.current.load() };
      } catch (thrown) {
        next = { error: asCallError(thrown) };
      }
      if (turn !== asked) return;
      // What is gone or forbidden must not stay on show.
      const keeps = next.error?.leavesDoubt ?? false;
      setState((old) => ({ ...(keeps && old.subject === subject ? old : {}), ...next, subject }));
      const restMs = Math.min(REST * (performance.now() - began), 30_000);
      const pauseMs = keeps ? 2000 : Math.max(latest.current.everyMs, restMs);
      if (pauseMs < Infinity) timer = setTimeout(askIfShown, pauseMs);
    };
    const askIfShown = () => {
      if (!document.hidden || asked === 0) void ask();
    };
    askIfShown();
    addEventListener(CHANGED, askIfShown);
    document.addEventListener("visibilitychange", askIfShown);
    return () => {
      asked = -1;
      clearTimeout(timer);
      removeEventListener(CHANGED, askIfShown);
      document.removeEventListener("visibilitychange", askIfShown);
    };
  }, [subject, version]);

  return state.subject === subject ? state : {};
}

export interface Steady<T> {
  /** In the order in which they were first shown. A row that is `gone` has its last known data. */
  rows: { id: string; item: T; gone: boolean }[];
  /** How many items wait to be shown. */
  fresh: number;
  showAll: () => void;
}

/** Updates rows in place. It adds, removes and reorders none until the reader asks. */
export function useSteady<T>(items: T[], idOf: (item: T) => string): Steady<T> {
  const shown = useRef(new Map<string, T>());
  const [, redraw] = useState(0);
  const current = new Map(items.map((item) => [idOf(item), item]));
  if (shown.current.size === 0) shown.current = new Map(current);
  const rows = [...shown.current].map(([id, old]) => ({
    id,
    item: current.get(id) ?? old,
    gone: !current.has(id),
  }));
  shown.current = new Map(rows.map((row) => [row.id, row.item]));
  return {
    rows,
    fresh: [...current.keys()].filter((id) => !shown.current.has(id)).length,
    showAll: () => {
      shown.current = new Map();
      redraw((count) => count + 1);
    },
  };
}
