import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Activity, Load, Queue } from "../api/types";
import { Badge, Card, Empty, Loaded, Note, Page, Text } from "../parts/basics";
import { useMayChange } from "../parts/caller";
import { ActionButton } from "../parts/dialog";
import { PACE_FIELDS, paceParams, paceText } from "../parts/pace";
import { queueSubject } from "../parts/subject";
import { type Column, Table } from "../parts/table";
import { link } from "../route";
import { counted, duration, instant, number } from "../words";

function QueueActions({ queue }: { queue: Queue }) {
  const { name, paused } = queue;
  const pause = () => ({
    title: `Pause the queue ${name}?`,
    will: (
      <p>
        No daemon starts another of its jobs. Running ones finish and commit, and deadlines go on.
      </p>
    ),
    run: async () => {
      await call("pause", { queue: name });
      return (
        <Note tone="good">The queue is paused on every daemon. What is applied stays applied.</Note>
      );
    },
  });
  const resume = () => ({
    title: `${paused ? "Resume" : "Change the pace of"} the queue ${name}?`,
    will: (
      <p>
        {counted(queue.waiting, "waiting job")} will run. Its pace is now: {paceText(queue)}. Give 0
        to go back to a configured limit.
      </p>
    ),
    fields: PACE_FIELDS,
    run: async (values: Record<string, string | undefined>) => {
      const after = await call("resume", { queue: name, ...paceParams(values, paused) });
      return <Note tone="good">The queue runs on every daemon. Its pace: {paceText(after)}.</Note>;
    },
  });
  return (
    <span className="tools">
      {!paused && <ActionButton verb="Pause" subject={queueSubject(queue)} plan={pause} />}
      <ActionButton
        verb={paused ? "Resume" : "Change pace"}
        subject={queueSubject(queue)}
        plan={resume}
      />
    </span>
  );
}

function loadColumns(now: string): Column<Load>[] {
  return [
    { title: "Groups", kind: "number", cell: (load) => number(load.groups) },
    { title: "Jobs waiting", kind: "number", cell: (load) => number(load.waiting) },
    { title: "Running", kind: "number", cell: (load) => number(load.running) },
    {
      title: "Oldest",
      kind: "number",
      cell: ({ oldest_at: at }) => (at ? duration(Math.max(0, instant(now) - instant(at))) : "–"),
    },
  ];
}

function Tables({ activity }: { activity: Activity }) {
  const isAdmin = useMayChange();
  const groups = (text: string, queue: string, tenant?: string) => (
    <a className="name" href={link("groups", { queue, tenant, view: "open" })}>
      <Text>{text}</Text>
    </a>
  );
  const pace = (queue: Queue) => {
    const each = { concurrency: queue.tenant_concurrency, rate: queue.tenant_rate };
    const limitsTenants = each.concurrency ?? each.rate;
    return paceText(queue) + (limitsTenants ? `; each tenant ${paceText(each)}` : "");
  };
  const columns: Column<Queue>[] = [
    {
      title: "Queue",
      kind: "wide",
      cell: (queue) => (
        <>
          {groups(queue.name, queue.name)}
          <div className="sub">{pace(queue)}</div>
        </>
      ),
    },
    { title: "State", cell: (queue) => <Badge>{queue.paused ? "paused" : "active"}</Badge> },
    ...loadColumns(activity.now),
    ...(isAdmin
      ? [{ title: "Actions", cell: (queue: Queue) => <QueueActions queue={queue} /> }]
      : []),
  ];
  return (
    <>
      <Card title="Queues">
        <Table
          items={activity.queues}
          idOf={(queue) => queue.name}
          columns={columns}
          empty={
            <Empty title="No queue has work">
              One shows here while it has unsettled groups or limits.
            </Empty>
          }
        />
      </Card>
      <Card title="Tenants">
        <Table
          items={activity.tenants ?? []}
          idOf={({ queue, tenant }) => JSON.stringify([queue, tenant])}
          empty={
            <Empty title="No tenant has work">
              One shows here while a group that names it is unsettled.
            </Empty>
          }
          columns={[
            {
              title: "Tenant",
              kind: "wide",
              cell: ({ queue, tenant }) => groups(tenant, queue, tenant),
            },
            { title: "Queue", cell: ({ queue }) => <Text>{queue}</Text> },
            ...loadColumns(activity.now),
          ]}
        />
      </Card>
    </>
  );
}

export function QueuesPage() {
  const live = useLive("", 3000, () => call("info", { activity: true, tenants: true }));
  return (
    <Page title="Queues and tenants">
      <Loaded live={live}>{(activity) => <Tables activity={activity} />}</Loaded>
    </Page>
  );
}
