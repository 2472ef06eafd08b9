import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Schedule, Slot } from "../api/types";
import {
  Badge,
  Card,
  Empty,
  Facts,
  GroupLink,
  Loaded,
  Note,
  Page,
  Text,
  Time,
} from "../parts/basics";
import { useMayChange } from "../parts/caller";
import { ActionButton } from "../parts/dialog";
import { History } from "../parts/history";
import { WorkView } from "../parts/statements";
import { scheduleSubject } from "../parts/subject";
import { type Column, Table } from "../parts/table";
import { link, type Query } from "../route";
import { counted, effectText, hasFailed, reasonText } from "../words";
import { ScheduleBadges } from "./schedules";

const START_TRIES = 20;

async function runNow(name: string, request_id: string) {
  let slot = await call("schedule_run", { name, request_id });
  for (let tries = 0; slot.state === "queued" && tries < START_TRIES; tries++) {
    await new Promise((wake) => setTimeout(wake, 150));
    slot = await call("schedule_run", { name, request_id }).catch(() => slot);
  }
  if (slot.state === "queued") {
    return <Note tone="busy">The run is queued, and has not started yet.</Note>;
  }
  if (slot.state === "skipped" || !slot.key) {
    return (
      <Note tone="bad">
        It did not run: <Text>{slot.message ?? slot.reason ?? ""}</Text>
      </Note>
    );
  }
  const report = await call("wait", { key: slot.key, timeout: "5s", limit: 0 }).catch(
    () => undefined,
  );
  return (
    <Note tone={!report?.settled ? "busy" : hasFailed(report) ? "warn" : "good"}>
      <strong>{report ? effectText(report) : "The run has started."}</strong>
      <p>
        {report && <Text>{reasonText(report)}</Text>} See <GroupLink of={slot.key} />.
      </p>
    </Note>
  );
}

function ScheduleActions({ schedule }: { schedule: Schedule }) {
  const { name, paused, overlap, running } = schedule;
  const run = () => {
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    return {
      title: `Run ${name} now?`,
      will: (
        <>
          <p>Its SQL runs once, beside its usual times, and changes data.</p>
          {overlap === "replace" && (
            <p>
              <strong>A run that is under way is aborted for it.</strong>
            </p>
          )}
          {running > 0 && (
            <p>
              {counted(running, "run")} under way; its rule for that is "{overlap}".
            </p>
          )}
        </>
      ),
      run: () => runNow(name, id),
    };
  };
  const pause = () => ({
    title: `Pause ${name}?`,
    will: <p>Its slots are skipped until it is resumed. A run that is under way goes on.</p>,
    fields: [{ name: "note", label: "Reason, for the record", hint: "optional" }],
    run: async ({ note }: Query) => {
      const after = await call("schedule_pause", { name, ...(note ? { note } : {}) });
      return <Note tone="good">It is paused, with {counted(after.running, "run")} under way.</Note>;
    },
  });
  const resume = () => ({
    title: `Resume ${name}?`,
    will: (
      <p>
        It runs at its times again, beginning with {counted(schedule.queued, "queued slot")}. Slots
        that fell in the pause stay skipped.
      </p>
    ),
    run: async () => {
      await call("schedule_resume", { name });
      return <Note tone="good">It is resumed.</Note>;
    },
  });
  return useMayChange(schedule.user) ? (
    <>
      <ActionButton
        verb={paused ? "Resume" : "Pause"}
        subject={scheduleSubject(schedule)}
        plan={paused ? resume : pause}
      />
      <ActionButton verb="Run now" subject={scheduleSubject(schedule)} plan={run} />
    </>
  ) : null;
}

const COLUMNS: Column<Slot>[] = [
  {
    title: "Slot",
    cell: (slot) => (
      <>
        <Time of={slot.slot} />
        {(slot.slots ?? 1) > 1 && ` and ${(slot.slots ?? 1) - 1} more`}
      </>
    ),
  },
  { title: "State", cell: (slot) => <Badge>{slot.state}</Badge> },
  { title: "Cause", cell: (slot) => slot.cause.replace("_", " ") },
  {
    title: "Group",
    kind: "wide",
    cell: ({ key, reason, message }) => (
      <>
        {key && <GroupLink of={key} />}
        <div className="sub">
          <Text>{message ?? reason?.replace("_", " ") ?? ""}</Text>
        </div>
      </>
    ),
  },
];

export function SchedulePage({ query: { name = "" } }: { query: Query }) {
  const live = useLive(name, 3000, () => call("schedule_show", { name, limit: 20 }));
  return (
    <Page
      title={name}
      above={<a href={link("schedules")}>Schedules</a>}
      tools={live.data && <ScheduleActions schedule={live.data} />}
    >
      <Loaded live={live}>
        {(schedule) => (
          <>
            <section className="card body" aria-label="About">
              <p>
                <ScheduleBadges of={schedule} /> <Text>{schedule.description ?? ""}</Text>
              </p>
              {schedule.problem && (
                <Note tone="warn">
                  <Text>{schedule.problem}</Text>
                </Note>
              )}
              <Facts
                of={{
                  By: schedule.user,
                  "Paused for": schedule.paused_reason,
                  Note: schedule.note,
                  "Last success": <Time of={schedule.last_success_at} />,
                  "Expected every": schedule.expect_every,
                  "Missed slots": schedule.catch_up,
                  Overlap: schedule.overlap,
                }}
              />
              <Facts
                of={{
                  [`Next times in ${schedule.time_zone}${schedule.paused ? ", once resumed" : ""}`]:
                    (
                      <span className="badges">
                        {schedule.local_times.map((time) => (
                          <code key={time}>{time.replace("T", " ")}</code>
                        ))}
                      </span>
                    ),
                }}
              />
            </section>
            <Card title="Recent runs">
              <Table
                items={schedule.record}
                idOf={(slot) => slot.slot + slot.cause}
                columns={COLUMNS}
                empty={<Empty title="It has not run yet" />}
              />
            </Card>
            <Card title="SQL">
              <WorkView of={schedule.group} />
            </Card>
            <History about={{ schedule: name }} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
