import { type FormEvent, useState } from "react";
import { useLive } from "../api/live";
import { call, CallError } from "../api/rpc";
import type { Summary } from "../api/types";
import { Choice, Empty, GroupLink, Loaded, Page, Pager, Text, Time } from "../parts/basics";
import { EffectBadges, StateBadge, VerdictBadge } from "../parts/outcome";
import { type Column, Table } from "../parts/table";
import { go, link, type Query } from "../route";
import { reasonText } from "../words";

export const VIEWS = {
  "": ["All", {}],
  open: ["Not settled", { settled: false }],
  paused: ["Paused", { paused: true }],
  failed: ["Failed", { failed: true }],
  applied: ["Failed, with effects still applied", { failed: true, applied: true, settled: true }],
  unknown: ["With unknown effects", { unknown: true }],
  undo: ["With failed undos", { undo_failed: true }],
  holding: ["Holding a sequence", { holds_sequence: true }],
} as const;

const TEXT_FILTERS = { queue: "Queue", tenant: "Tenant", sequence: "Sequence", user: "User" };
const SINCE = { "": "Any time", "1h": "Last hour", "24h": "Last day", "7d": "Last week" };

const COLUMNS: Column<Summary>[] = [
  {
    title: "Key",
    kind: "wide",
    cell: (group) => (
      <>
        <GroupLink of={group.key} />
        <div className="sub">
          <Text>{reasonText(group)}</Text>
        </div>
      </>
    ),
  },
  { title: "Verdict", cell: (group) => <VerdictBadge of={group} /> },
  { title: "State", cell: (group) => <StateBadge of={group} /> },
  { title: "Effect", cell: (group) => <EffectBadges of={group} /> },
  { title: "Queue", cell: (group) => <Text>{group.queue}</Text> },
  { title: "Accepted", cell: (group) => <Time of={group.accepted_at} /> },
];

/** What a search may mean, the likeliest first. It may be a whole line of a log. */
function readings(search: string, keysOnly: boolean): Query[] {
  const [, quoted, bare] = /correlation_id"?[=:] ?(?:"([^"]*)"|(\S+))/i.exec(search) ?? [];
  const id = quoted ?? bare ?? search;
  const ids = keysOnly ? [] : [...new Set([id, id.replace(/\/\d+$/, "")])];
  return [
    ...ids.map((correlation_id) => ({ correlation_id })),
    ...(id === search ? [{ key_prefix: id }] : []),
  ];
}

async function find(query: Query, more: Record<string, unknown>) {
  const { q, by, view = "", cursor, since, queue, tenant, sequence, user } = query;
  if (!(view in VIEWS)) throw new CallError("invalid", `There is no view "${view}".`);
  const filters = {
    ...VIEWS[view as keyof typeof VIEWS][1],
    cursor,
    since,
    queue,
    tenant,
    sequence,
    user,
  };
  const candidates = q ? readings(q, by === "key") : [{}];
  for (const [index, reading] of candidates.entries()) {
    const page = await call("list", { ...filters, ...reading, ...more });
    if (page.groups.length > 0 || index === candidates.length - 1) return { ...page, reading };
  }
  throw new CallError("invalid", "There is nothing to search for.");
}

function Results({ query, again }: { query: Query; again: () => void }) {
  // The list ends where it did at first, so newer groups push no row off it.
  const [end] = useState<{ at?: string }>({});
  const live = useLive("", 5000, async () => {
    const page = await find(query, { until: end.at });
    const newest = page.groups[0]?.accepted_at;
    const known = end.at !== undefined && !query.cursor;
    end.at ??= newest && new Date(Date.parse(newest) + 1).toISOString();
    const newer = known && (await find(query, { since: end.at, limit: 1 })).groups.length > 0;
    return { ...page, newer };
  });
  const filtered = Object.values(query).some(Boolean);
  const empty = filtered ? (
    <Empty title="No group matches">
      A group whose report has expired is not listed.{" "}
      {query.q && (
        <>
          <a href={link("group", { key: query.q })}>Look it up by its exact key</a>, or{" "}
        </>
      )}
      <a href={link("groups")}>{query.q ? "clear" : "Clear"} the filters</a>.
    </Empty>
  ) : (
    <Empty title="No groups yet">
      Try <code>settle run -k hello -c 'SELECT 1'</code>.
    </Empty>
  );
  return (
    <Loaded live={live}>
      {({ groups, next_cursor, reading, newer }) => (
        <>
          <div className="status" aria-live="polite">
            {reading.correlation_id ? (
              <span>
                With the correlation id{" "}
                <code>
                  <Text>{reading.correlation_id}</Text>
                </code>
                .{" "}
                {reading.correlation_id === query.q && (
                  <a href={link("groups", { ...query, by: "key", cursor: undefined })}>
                    Search keys instead
                  </a>
                )}
              </span>
            ) : (
              <span>{query.q ? "Keys that begin so, newest first" : "Newest first"}</span>
            )}
            {newer && <button onClick={again}>Show newer groups</button>}
          </div>
          <Table items={groups} idOf={(group) => group.key} columns={COLUMNS} empty={empty} />
          <Pager
            first={query.cursor && link("groups", { ...query, cursor: undefined })}
            next={next_cursor ? link("groups", { ...query, cursor: next_cursor }) : undefined}
          />
        </>
      )}
    </Loaded>
  );
}

export function GroupsPage({ query }: { query: Query }) {
  const [turn, setTurn] = useState(0);
  const narrow = (change: Query) => go("groups", { ...query, cursor: undefined, ...change });
  const search = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const typed = Object.fromEntries(new FormData(event.currentTarget)) as Query;
    narrow({ ...typed, q: typed.q?.trim(), by: undefined });
  };
  const views = Object.fromEntries(Object.entries(VIEWS).map(([name, [title]]) => [name, title]));
  const input = (name: string, label: string, className = "field") => (
    <label className={className} key={name}>
      <span>{label}</span>
      <input
        name={name}
        autoComplete="off"
        defaultValue={query[name]}
        ref={(field) => {
          if (field && field.dataset.from !== (query[name] ?? "")) {
            field.value = field.dataset.from = query[name] ?? "";
          }
        }}
      />
    </label>
  );
  return (
    <Page title="Groups">
      <form className="card body filters" role="search" onSubmit={search}>
        {input("q", "Key, correlation id, or a line of a log", "field search")}
        <Choice
          label="Show"
          value={query.view}
          options={views}
          choose={(view) => narrow({ view })}
        />
        <Choice
          label="Accepted"
          value={query.since}
          options={SINCE}
          choose={(since) => narrow({ since })}
        />
        <button className="primary">Search</button>
        <details open={Object.keys(TEXT_FILTERS).some((name) => query[name]) || undefined}>
          <summary>More filters</summary>
          <div>{Object.entries(TEXT_FILTERS).map(([name, label]) => input(name, label))}</div>
        </details>
      </form>
      <section className="card" aria-label="Results">
        <Results key={`${link("", query)} ${turn}`} query={query} again={() => setTurn(turn + 1)} />
      </section>
    </Page>
  );
}
