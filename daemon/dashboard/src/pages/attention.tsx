// What needs a person, the worst first.
import { useLive, useSteady } from "../api/live";
import { call } from "../api/rpc";
import type { Activity, Info, Summary } from "../api/types";
import { Badge, Card, Empty, Loaded, Note, Text, Time, type Tone } from "../parts/basics";
import { useInfo } from "../parts/caller";
import { Changes } from "../parts/table";
import { link } from "../route";
import { counted, effectText, reasonText } from "../words";
import { VIEWS } from "./groups";

const SHOWN = 5;

interface Matter {
  kind: string;
  tone: Tone;
  name: string;
  href?: string;
  text: string;
  at?: string | null;
}

function ownMatters({ targets, webhooks }: Info): Matter[] {
  return [
    ...targets
      .filter(({ state }) => state === "down")
      .map(({ name, message }): Matter => ({
        kind: "target down",
        tone: "bad",
        name,
        text: message ?? "",
      })),
    ...webhooks
      .filter(({ message, backlog }) => message && backlog > 0)
      .map((hook): Matter => ({
        kind: "webhook failing",
        tone: "warn",
        name: hook.name,
        text: `${counted(hook.backlog, "event")} not delivered: ${hook.message ?? ""}`,
      })),
  ];
}

async function groupMatters(view: "unknown" | "undo" | "applied", kind: string, tone: Tone) {
  const { groups, next_cursor } = await call("list", { ...VIEWS[view][1], limit: SHOWN });
  const matters = groups.map((group: Summary): Matter => ({
    kind,
    tone,
    name: group.key,
    href: link("group", { key: group.key, effect: view === "unknown" ? view : undefined }),
    text: `${effectText(group)} ${reasonText(group)}`,
    at: group.settled_at,
  }));
  const more: Matter = { kind, tone, name: "and more…", href: link("groups", { view }), text: "" };
  return next_cursor ? [...matters, more] : matters;
}

async function storedMatters(activity: Activity): Promise<Matter[]> {
  const [unknown, undos, applied, { schedules, next_cursor }] = await Promise.all([
    groupMatters("unknown", "unknown effect", "bad"),
    groupMatters("undo", "undo failed", "bad"),
    groupMatters("applied", "still applied", "warn"),
    call("schedule_list", { overdue: true, limit: SHOWN }),
  ]);
  const worse = new Set([...unknown, ...undos].filter(({ text }) => text).map(({ name }) => name));
  const held = activity.held_sequences.slice(0, SHOWN).map((sequence): Matter => ({
    kind: "sequence held",
    tone: "warn",
    name: sequence.sequence,
    href: link("group", { key: sequence.key }),
    text: `${counted(sequence.groups_behind, "group")} waiting behind ${sequence.key}.`,
    at: sequence.held_since,
  }));
  const overdue = schedules.map((schedule): Matter => ({
    kind: "schedule overdue",
    tone: "warn",
    name: schedule.name,
    href: link("schedule", { name: schedule.name }),
    text:
      `No success within ${schedule.expect_every ?? ""}.` +
      (schedule.paused ? " It is paused." : ""),
    at: schedule.last_success_at,
  }));
  const more = (kind: string, href: string): Matter => ({
    kind,
    tone: "warn",
    name: "and more…",
    href,
    text: "",
  });
  // Another daemon may know of a target that is down, which this one has had no need for.
  const awaited = activity.waiting
    .flatMap(({ key, waiting_for }) => waiting_for.map((wait) => ({ key, ...wait })))
    .filter(({ code }) => code === "target")
    .filter(
      ({ target }) =>
        !activity.targets.some(({ name, state }) => name === target && state === "down"),
    )
    .map(({ key, target, message }): Matter => ({
      kind: "target down",
      tone: "bad",
      name: target ?? "",
      href: link("group", { key }),
      text: message,
    }));
  return [
    ...awaited,
    ...unknown,
    ...undos,
    ...applied.filter(({ name }) => !worse.has(name)),
    ...held,
    ...(activity.held_sequences.length > SHOWN
      ? [more("sequence held", link("groups", { view: "holding" }))]
      : []),
    ...overdue,
    ...(next_cursor ? [more("schedule overdue", link("schedules", { overdue: "yes" }))] : []),
  ];
}

function Matters({ matters, whose }: { matters: Matter[]; whose: string }) {
  const steady = useSteady(matters, ({ kind, name }) => `${kind} ${name}`);
  if (steady.rows.length === 0) {
    return (
      <Empty title="✓ Nothing needs a person">
        Among {whose}: no unknown effect, failed undo or failed group with effects left, no held
        sequence or overdue schedule, and no target known to be down.
      </Empty>
    );
  }
  return (
    <div className="listing">
      <Changes steady={steady} />
      <ul className="matters">
        {steady.rows.map(({ id, item, gone }) => (
          <li key={id} className={gone ? "gone" : undefined}>
            <span>
              <Badge tone={item.tone}>{item.kind}</Badge>
            </span>
            <div>
              <a className="name" href={item.href}>
                <Text>{item.name}</Text>
              </a>
              <div className="sub">
                <Text>{item.text}</Text>
              </div>
            </div>
            <span className="faint">{item.at && <Time of={item.at} />}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function useOverview() {
  return useLive("", 5000, async () => {
    const activity = await call("info", { activity: true });
    return { activity, matters: await storedMatters(activity) };
  });
}

export function Attention({ live }: { live: ReturnType<typeof useOverview> }) {
  const info = useInfo();
  const whose = info.caller.reads === "all" ? "all groups" : "your own groups";
  return (
    <Card title="Needs a person">
      {live.data === undefined &&
        live.error &&
        ownMatters(info).map(({ kind, name, text }) => (
          <Note key={kind + name} tone="bad">
            <Text>{`${kind}, ${name}: ${text}`}</Text>
          </Note>
        ))}
      <Loaded live={live}>
        {({ matters }) => <Matters matters={[...ownMatters(info), ...matters]} whose={whose} />}
      </Loaded>
    </Card>
  );
}
