/** A Date that keeps PostgreSQL's microseconds, and writes them in toISOString() and toJSON(). */
export class Timestamp extends Date {
  /** `microseconds` are those after the millisecond: 0 to 999. */
  constructor(time: number, readonly microseconds = 0) {
    super(time);
  }

  override toISOString(): string {
    return `${super.toISOString().slice(0, -1)}${String(this.microseconds).padStart(3, "0")}Z`;
  }
}

const ISO = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d{1,6}))?([+-])(\d\d(?::\d\d){0,2})$/;

/** Only DateStyle ISO is read: the others leave the order of day and month, or the zone, open. */
export function readTimestamp(text: string): Timestamp | string {
  const match = ISO.exec(text);
  if (!match) return text;
  const [, day = "", time = "", fraction = "", sign, offset = ""] = match;
  const [hours = 0, minutes = 0, seconds = 0] = offset.split(":").map(Number);
  const offsetMs = (sign === "-" ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
  const digits = fraction.padEnd(6, "0");
  const local = Date.parse(`${day}T${time}.${digits.slice(0, 3)}Z`);
  return new Timestamp(local - offsetMs, Number(digits.slice(3)));
}
