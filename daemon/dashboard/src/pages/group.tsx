import { write } from "../api/json";
import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Shown, Trace } from "../api/types";
import { GroupActions } from "../group/actions";
import { Jobs } from "../group/jobs";
import { Progress } from "../group/progress";
import { Reconcile } from "../group/reconcile";
import { Timeline } from "../group/timeline";
import {
  Card,
  Choice,
  Facts,
  GroupLink,
  Loaded,
  Note,
  Page,
  Pager,
  Text,
  Time,
} from "../parts/basics";
import { useMayChange } from "../parts/caller";
import { History } from "../parts/history";
import { EffectBadges, StateBadge, VerdictBadge } from "../parts/outcome";
import { paceText } from "../parts/pace";
import { EntryView, WorkView } from "../parts/statements";
import { go, link, type Query } from "../route";
import { counted, duration, effectText, isUndoing, number, reasonText } from "../words";

const JOBS_SHOWN = 25;
const STATES = ["running", "waiting", "fulfilled", "rejected", "cancelled"] as const;
const EFFECTS = ["applied", "unknown", "undone", "pending", "none"];
const anyOf = (words: readonly string[]) => ({
  "": "any",
  ...Object.fromEntries(words.map((word) => [word, word])),
});

function Standing({ trace }: { trace: Trace }) {
  const states = STATES.filter((state) => trace.counts[state] > 0);
  return (
    <div className="standing">
      <section aria-label="Verdict">
        <h2>
          Verdict <small>what the group decided</small>
        </h2>
        <VerdictBadge of={trace} />
        <p>
          <Text>{reasonText(trace)}</Text>
          {trace.winner !== null && ` Job ${trace.winner} won.`}
        </p>
      </section>
      <section aria-label="State">
        <h2>
          State <small>what its jobs are doing</small>
        </h2>
        <StateBadge of={trace} />
        <p>{states.map((state) => `${number(trace.counts[state])} ${state}`).join(", ")}</p>
      </section>
      <section aria-label="Effect">
        <h2>
          Effect <small>what happened to the data</small>
        </h2>
        <EffectBadges of={trace} />
        <p>
          {effectText(trace)}{" "}
          {trace.rows_changed !== null &&
            trace.rows_changed !== 0 &&
            `Rows changed in all rounds: ${number(trace.rows_changed)}.`}
        </p>
      </section>
    </div>
  );
}

function Situation({ trace, shown }: { trace: Trace; shown?: Shown }) {
  const links = (keys: string[] | undefined) =>
    keys?.length ? (
      <span className="badges">
        {keys.map((key) => (
          <GroupLink key={key} of={key} />
        ))}
      </span>
    ) : null;
  const filtered = (name: "queue" | "tenant" | "sequence") => {
    const value = trace[name];
    return (
      value && (
        <a href={link("groups", { [name]: value })}>
          <Text>{value}</Text>
        </a>
      )
    );
  };
  return (
    <section className="card body" aria-label="About">
      {(trace.growth ?? trace.counts.total > JOBS_SHOWN) && <Progress trace={trace} />}
      {!trace.settled && (
        <div className="waits">
          <strong>Why it waits:</strong>{" "}
          <Text>
            {trace.waiting_for
              .map(({ target, message }) => (target ? `${message} (target ${target})` : message))
              .join("; ") ||
              (isUndoing(trace) ? "its undos have yet to end" : "nothing holds it up")}
          </Text>
        </div>
      )}
      {trace.holds_sequence && (
        <Note tone="warn">
          It holds its sequence: no later group starts until it is put right or passed over.
        </Note>
      )}
      <Facts
        of={{
          "Correlation id": trace.correlation_id,
          By: shown?.user,
          Queue: filtered("queue"),
          Tenant: filtered("tenant"),
          Sequence: filtered("sequence"),
          Mode: trace.mode,
          Round: trace.round,
          Pace: trace.settled ? null : paceText(trace),
          Accepted: <Time of={trace.accepted_at} />,
          "Time taken": trace.duration_ms === null ? null : duration(trace.duration_ms),
          After: links(shown?.group.after),
          "Follow-ups": links(trace.follow_ups),
        }}
      />
    </section>
  );
}

function Revisions({ shown }: { shown: Shown }) {
  return (
    <div className="body">
      {shown.amendments.map((amendment) => (
        <div key={amendment.at} className="entry">
          <h3>
            Revision {amendment.revision}{" "}
            <span className="faint">
              by <Text>{amendment.user}</Text>, <Time of={amendment.at} />
            </span>
          </h3>
          {amendment.run_at && (
            <p>
              Runs at <Time of={amendment.run_at} />
            </p>
          )}
          {amendment.guards.map((guard, index) => (
            <code key={index}>
              <Text>{write(guard)}</Text>
            </code>
          ))}
          {amendment.statements.map((entry) => (
            <EntryView
              key={entry.entry}
              of={entry}
              sql={entry.called_sql}
              title={`Jobs from ${shown.entries[entry.entry]?.first_job ?? 0}`}
            />
          ))}
        </div>
      ))}
      <p className="faint">
        {shown.committed.map(
          ({ revision, jobs }) => `Under revision ${revision}: ${counted(jobs, "job")} committed. `,
        )}
      </p>
    </div>
  );
}

function Parts({
  trace,
  shown,
  query,
}: {
  trace: Trace & { page: string };
  shown?: Shown;
  query: Query;
}) {
  const mayChange = useMayChange(shown?.user);
  const narrow = (change: Query) => go("group", { ...query, offset: undefined, ...change });
  const filters = (
    <>
      <Choice
        label="State"
        value={query.state}
        options={anyOf(STATES)}
        choose={(state) => narrow({ state })}
      />
      <Choice
        label="Effect"
        value={query.effect}
        options={anyOf(EFFECTS)}
        choose={(effect) => narrow({ effect })}
      />
    </>
  );
  const page = (offset?: string) => link("group", { ...query, offset });
  return (
    <>
      <Card title="Jobs" tools={filters}>
        <Jobs key={trace.page} report={trace} mayChange={mayChange} />
        <Pager
          first={query.offset && page()}
          next={trace.next_offset === null ? undefined : page(String(trace.next_offset))}
        />
      </Card>
      <Card title="Timeline">
        <Timeline trace={trace} />
      </Card>
    </>
  );
}

export function GroupPage({ query }: { query: Query }) {
  const { key = "", state, effect, offset } = query;
  const load = async () => ({
    ...(await call("trace", {
      key,
      state,
      effect,
      offset: Number(offset ?? 0),
      limit: JOBS_SHOWN,
    })),
    page: link("", query),
  });
  const live = useLive(key, 3000, load, link("", query));
  const trace = live.data;
  const version = [trace?.accepted_at, trace?.revision, trace?.settled, trace?.erased].join();
  const loadWork = async () =>
    trace && !trace.erased ? call("show", { key, without_rows: true }) : undefined;
  const work = useLive(key, Infinity, loadWork, version);
  const shown = work.data;
  return (
    <Page
      title={key}
      above={<a href={link("groups")}>Groups</a>}
      tools={trace && shown && <GroupActions report={trace} shown={shown} />}
    >
      <Loaded live={live}>
        {(found) => (
          <>
            <Standing trace={found} />
            <Situation trace={found} shown={shown} />
            {found.erased ? (
              <Note tone="calm">
                Its report is {found.erased}, so only its key and these counts are kept.
              </Note>
            ) : (
              <>
                <Parts trace={found} shown={shown} query={query} />
                <Card title={found.revision > 1 ? "SQL as submitted" : "SQL"}>
                  <Loaded live={work}>
                    {(data) => data && <WorkView of={data.group} bound={data.entries} />}
                  </Loaded>
                </Card>
                {shown && shown.amendments.length > 0 && (
                  <Card title="Revisions">
                    <Revisions shown={shown} />
                  </Card>
                )}
                <Reconcile report={found} />
              </>
            )}
            <History about={{ key }} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
