// Reads JSON without rounding a number, which JSON.parse cannot do before Node.js 21.

const NUMBER = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

/** A JSON number that a JavaScript number would change. As a parameter it goes back as written. */
export class ExactNumber {
  constructor(readonly text: string) {
    if (!NUMBER.test(text)) throw new TypeError("an ExactNumber must be written as in JSON");
  }

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** Whether a number is written with all its digits, though the last of them are not its own. */
export function looksRounded(value: number): boolean {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21;
}

/** The same text for all ways of writing one value. */
function normalForm(text: string): string | undefined {
  const match = NUMBER.exec(text);
  if (!match) return undefined;
  const [, , whole = "", fraction = "", exponent = "0"] = match;
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  if (end === 0) return "0";
  return `${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}`;
}

function readNumber(text: string, asWritten: boolean): number | bigint | ExactNumber {
  const value = Number(text);
  if (/^-?\d+$/.test(text)) return Number.isSafeInteger(value) ? value : BigInt(text);
  const same = String(value) === text
    || (!asWritten && normalForm(String(value)) === normalForm(text));
  return same && !looksRounded(value) ? value : new ExactNumber(text);
}

class Reader {
  readonly #next = /[^ \t\r\n]/g;
  readonly #word = /[-+.\w]+/y;
  #at = 0;

  constructor(private readonly text: string, private readonly verbatim: readonly string[]) {}

  document(): unknown {
    const value = this.#value(false);
    if (this.#peek() !== undefined) this.#fail();
    return value;
  }

  #fail(): never {
    throw new SyntaxError(`not JSON at character ${this.#at}`);
  }

  #peek(): string | undefined {
    this.#next.lastIndex = this.#at;
    this.#at = this.#next.test(this.text) ? this.#next.lastIndex - 1 : this.text.length;
    return this.text[this.#at];
  }

  #take(mark: string): boolean {
    const found = this.#peek() === mark;
    if (found) this.#at++;
    return found;
  }

  #value(asWritten: boolean): unknown {
    if (this.#peek() === '"') return this.#string();
    if (this.#take("[")) return this.#items("]", () => this.#value(asWritten));
    if (this.#take("{")) return Object.fromEntries(this.#items("}", () => this.#member(asWritten)));
    this.#word.lastIndex = this.#at;
    const word = this.#word.exec(this.text)?.[0] ?? this.#fail();
    this.#at += word.length;
    if (word === "null") return null;
    if (word === "true" || word === "false") return word === "true";
    return NUMBER.test(word) ? readNumber(word, asWritten) : this.#fail();
  }

  #items<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    if (this.#take(close)) return items;
    do items.push(item());
    while (this.#take(","));
    return this.#take(close) ? items : this.#fail();
  }

  #member(asWritten: boolean): [string, unknown] {
    const name = this.#peek() === '"' ? this.#string() : this.#fail();
    if (!this.#take(":")) this.#fail();
    return [name, this.#value(asWritten || this.verbatim.includes(name))];
  }

  #string(): string {
    const start = this.#at++;
    while (this.text[this.#at] !== '"') {
      if (this.#at >= this.text.length) this.#fail();
      this.#at += this.text[this.#at] === "\\" ? 2 : 1;
    }
    return JSON.parse(this.text.slice(start, ++this.#at)) as string;
  }
}

/** Within the members named in `verbatim`, even the zero of 19.90 counts as a digit to keep. */
export function readJson(text: string, verbatim: readonly string[] = []): unknown {
  return new Reader(text, verbatim).document();
}
