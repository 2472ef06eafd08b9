// PostgreSQL's text form of arrays, in both directions.

import type { Param } from "./group.js";
import { writeJson } from "./json_write.js";

/** An array with other bounds than the usual ones stays text, since they would be lost. */
export function readArray(text: string, readItem: (text: string) => unknown): unknown {
  if (!text.startsWith("{")) return text;
  let at = 0;

  function item(): unknown {
    const start = at;
    if (text[at] === "{") return list();
    if (text[at] === '"') {
      at++;
      while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
      return readItem(text.slice(start + 1, at++).replace(/\\(.)/gs, "$1"));
    }
    while (at < text.length && text[at] !== "," && text[at] !== "}") at++;
    const word = text.slice(start, at);
    return word === "NULL" ? null : readItem(word);
  }

  function list(): unknown[] {
    const items = [];
    at++;
    while (at < text.length && text[at] !== "}") {
      items.push(item());
      if (text[at] === ",") at++;
    }
    at++;
    return items;
  }

  return list();
}

function writeItem(item: Param, index: number): string {
  if (Array.isArray(item)) return pgArray(item as Param[]);
  const json = writeJson(item, `pgArray[${index}]`);
  if (json === "null") return "NULL";
  const text = json.startsWith('"') ? JSON.parse(json) as string : json;
  return `"${text.replace(/["\\]/g, "\\$&")}"`;
}

/** The parameter for a PostgreSQL array, as in `id = ANY($1)`. A plain array would go as JSON. */
export function pgArray(items: readonly Param[]): string {
  return `{${Array.from(items, writeItem).join(",")}}`;
}
