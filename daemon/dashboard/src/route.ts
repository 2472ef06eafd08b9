// The page and its filters are in the URL's fragment, so every view has a link.
import { useSyncExternalStore } from "react";

export type Query = Record<string, string | undefined>;

export function link(page: string, query: Query = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => Boolean(pair[1]));
  return `#/${page}${given.length > 0 ? "?" + new URLSearchParams(given).toString() : ""}`;
}

export function go(page: string, query: Query = {}): void {
  location.hash = link(page, query);
}

function subscribe(changed: () => void): () => void {
  addEventListener("hashchange", changed);
  return () => removeEventListener("hashchange", changed);
}

export function useRoute(): { page: string; query: Query } {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, page = "", query = ""] = /^#\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}
