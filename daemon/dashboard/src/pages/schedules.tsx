import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Schedule } from "../api/types";
import { Badge, Choice, Empty, Loaded, Page, Pager, Text, Time } from "../parts/basics";
import { type Column, Table } from "../parts/table";
import { go, link, type Query } from "../route";

export function ScheduleBadges({ of }: { of: Schedule }) {
  return (
    <span className="badges">
      {of.overdue && <Badge>overdue</Badge>}
      {of.failures > 0 && <Badge tone="bad">{`${of.failures} failed in a row`}</Badge>}
      {of.problem && <Badge tone="warn">cannot run</Badge>}
      {of.paused && <Badge>paused</Badge>}
      {of.running > 0 && <Badge>running</Badge>}
      {!(of.overdue || of.problem || of.paused) && of.failures + of.running === 0 && (
        <Badge>active</Badge>
      )}
    </span>
  );
}

const COLUMNS: Column<Schedule>[] = [
  {
    title: "Schedule",
    kind: "wide",
    cell: ({ name, description }) => (
      <>
        <a className="name" href={link("schedule", { name })}>
          <Text>{name}</Text>
        </a>
        <div className="sub">
          <Text>{description ?? ""}</Text>
        </div>
      </>
    ),
  },
  { title: "State", cell: (schedule) => <ScheduleBadges of={schedule} /> },
  { title: "Last success", cell: (schedule) => <Time of={schedule.last_success_at} /> },
  { title: "Next", cell: (schedule) => <Time of={schedule.paused ? null : schedule.next_slot} /> },
];

export function SchedulesPage({ query }: { query: Query }) {
  const { cursor, overdue } = query;
  const live = useLive(link("", query), 5000, () =>
    call("schedule_list", { cursor, overdue: overdue ? true : undefined }),
  );
  const empty = overdue ? (
    <Empty title="No schedule is overdue" />
  ) : (
    <Empty title="No schedules yet">
      Try <code>settle schedule add tidy --cron @daily -c 'SELECT 1'</code>.
    </Empty>
  );
  const filter = (
    <Choice
      label="Show"
      value={overdue}
      options={{ "": "All", yes: "Overdue" }}
      choose={(to) => go("schedules", { overdue: to })}
    />
  );
  return (
    <Page title="Schedules" tools={filter}>
      <section className="card" aria-label="Schedules">
        <Loaded live={live}>
          {({ schedules, next_cursor }) => (
            <>
              <Table
                key={link("", query)}
                items={schedules}
                idOf={({ name }) => name}
                columns={COLUMNS}
                empty={empty}
              />
              <Pager
                first={cursor && link("schedules", { overdue })}
                next={next_cursor ? link("schedules", { overdue, cursor: next_cursor }) : undefined}
              />
            </>
          )}
        </Loaded>
      </section>
    </Page>
  );
}
