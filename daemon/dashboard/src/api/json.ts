// JSON in which no number is rounded.

/** A number that a double cannot hold, or would write differently. */
export class Exact {
  constructor(readonly digits: string) {}

  toString(): string {
    return this.digits;
  }
}

export type Numeric = number | Exact;
export type Json = null | boolean | string | Numeric | Json[] | { [name: string]: Json };

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// The daemon refuses NUL in every text, so nothing else begins like this.
const MARK = "\u0000number ";

export function parse(text: string): unknown {
  const marked = text.replace(TOKEN, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : JSON.stringify(MARK + token),
  );
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK)
      ? new Exact(value.slice(MARK.length))
      : value,
  );
}

export function write(value: Json): string {
  if (value instanceof Exact) return value.digits;
  if (Array.isArray(value)) return `[${value.map(write).join(", ")}]`;
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).map(([name, item]) => `${write(name)}: ${write(item)}`);
  return `{${members.join(", ")}}`;
}
