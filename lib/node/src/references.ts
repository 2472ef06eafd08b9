// Parameters that the daemon fills in. In JSON they are objects such as {"$result": "charge.id"},
// which data from outside could imitate. So only the functions here make them.

const HELPERS = new Map([
  ["$result", "result"], ["$param", "param"], ["$group", "groupValue"],
  ["$schedule", "scheduleValue"],
]);

const PARAMETER = new RegExp(String.raw`^(?<schedule>schedule_add\.)?(group\.)?`
  + String.raw`(jobs\[\d+\](\.undo)?|(?<followUp>then|catch|finally))`
  + String.raw`\.(params|each\[\d+\])\[\d+\]$`);

export class Reference {
  // Keeps TypeScript from taking any object for one.
  declare private readonly brand: never;

  constructor(members: object) {
    Object.defineProperties(this, Object.getOwnPropertyDescriptors(members));
  }
}

/** From a group that the daemon has shown. It goes back as it came. */
class Shown extends Reference {}

/** A column of the first row that an entry returned: "entry.column", or "column" in an undo. */
export function result(column: string): Reference {
  return new Reference({ $result: column });
}

/** In an undo: the job's own parameter with this number, from 1. */
export function param(number: number): Reference {
  return new Reference({ $param: number });
}

/** In a follow-up: this fact about the group that it follows. */
export function groupValue(name: "key" | "verdict" | "counts" | "round"): Reference {
  return new Reference({ $group: name });
}

/** In a schedule's work: the time for which the run is, or the one before. */
export function scheduleValue(name: "slot" | "previous_slot"): Reference {
  return new Reference({ $schedule: name });
}

function markOf(value: object): string | undefined {
  return Object.keys(value).find((name) => HELPERS.has(name));
}

/** Why the daemon would take the object at `path` for something else than it is, if it would. */
export function confusionOf(value: object, path: string): string | undefined {
  const mark = markOf(value);
  if (mark === undefined) return undefined;
  const helper = `${String(HELPERS.get(mark))}()`;
  const place = PARAMETER.exec(path)?.groups;
  if (!(value instanceof Reference)) {
    return place && `is a plain object with the member "${mark}". For a reference, use ${helper}; `
      + "to send it as data, pass its JSON as a string";
  }
  if (!place) return `${helper} must be a whole parameter`;
  if (value instanceof Shown) return undefined;
  if (mark === "$group" && !place.followUp) return `${helper} is only for a follow-up`;
  if (mark === "$schedule" && !place.schedule) return `${helper} is only for a schedule's work`;
  return undefined;
}

/** Makes the references in a group from the daemon fit to be sent again. */
export function revive(value: unknown, path = "group"): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (PARAMETER.test(path)) return markOf(value) ? new Shown(value) : value;
  const members = value as Record<string, unknown>;
  for (const [name, member] of Object.entries(members)) {
    members[name] = revive(member, Array.isArray(value) ? `${path}[${name}]` : `${path}.${name}`);
  }
  return value;
}
