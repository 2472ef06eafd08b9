import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Activity, Step } from "../api/types";
import { Badge, Card, Choice, Empty, Loaded, Page, Text, Time } from "../parts/basics";
import { Chart } from "../parts/chart";
import { History } from "../parts/history";
import { Table } from "../parts/table";
import { go, type Query } from "../route";
import { counted, duration, instant, number } from "../words";
import { Attention, useOverview } from "./attention";

const RANGES = { "": "Last hour", day: "Last day", week: "Last week" };
const STEPS: Record<string, object | undefined> = {
  day: { step: "20m", count: 72 },
  week: { step: "2h", count: 84 },
};
const SILENT_MS = 5000;

function Charts({ steps }: { steps: Step[] }) {
  const sum = (name: "fulfilled" | "rejected" | "failed_groups") =>
    steps.reduce((total, step) => total + step[name], 0);
  const ms = (wait: Step["mean_wait_ms"]) => Number(wait ?? 0);
  const longest = Math.max(...steps.map((step) => ms(step.longest_wait_ms)));
  const failures = (jobs: number, groups: number) =>
    `${counted(jobs, "job")}, ${counted(groups, "group")}`;
  return (
    <div className="charts">
      <Chart
        title="Jobs fulfilled"
        tone="busy"
        steps={steps}
        headline={number(sum("fulfilled"))}
        value={(step) => step.fulfilled}
        format={number}
        describe={(step) => number(step.fulfilled)}
      />
      <Chart
        title="Failures"
        tone="bad"
        steps={steps}
        headline={failures(sum("rejected"), sum("failed_groups"))}
        value={(step) => Math.max(step.rejected, step.failed_groups)}
        format={number}
        describe={(step) => failures(step.rejected, step.failed_groups)}
      />
      <Chart
        title="Wait to start (bars: the mean)"
        tone="calm"
        steps={steps}
        headline={longest > 0 ? `${duration(longest)} at worst` : "none"}
        value={(step) => ms(step.mean_wait_ms)}
        format={duration}
        describe={(step) =>
          step.mean_wait_ms === null ? "none started" : duration(ms(step.mean_wait_ms))
        }
      />
    </div>
  );
}

function Health({ activity }: { activity: Activity }) {
  const silentMs = (at: string) => instant(activity.now) - instant(at);
  return (
    <div className="pair">
      <Card title="Daemons">
        <Table
          items={activity.nodes}
          idOf={(node) => String(node.id)}
          empty={<Empty title="None has joined" />}
          columns={[
            {
              title: "Host",
              kind: "wide",
              cell: (node) => (
                <>
                  <Text>{node.host}</Text>{" "}
                  <span className="faint">
                    pid {node.pid}
                    {node.id === activity.node && ", this one"}
                  </span>
                </>
              ),
            },
            {
              title: "Health",
              cell: (node) =>
                silentMs(node.heartbeat_at) < SILENT_MS ? (
                  <Badge>up</Badge>
                ) : (
                  <Badge tone="bad">{`silent for ${duration(silentMs(node.heartbeat_at))}`}</Badge>
                ),
            },
            { title: "Joined", cell: (node) => <Time of={node.started_at} /> },
          ]}
        />
      </Card>
      <Card title="Targets, as this daemon sees them">
        <Table
          items={activity.targets}
          idOf={(target) => target.name}
          empty={null}
          columns={[
            { title: "Target", kind: "wide", cell: (target) => <Text>{target.name}</Text> },
            { title: "State", cell: (target) => <Badge>{target.state}</Badge> },
            { title: "Busy connections", kind: "number", cell: (target) => target.busy },
          ]}
        />
      </Card>
    </div>
  );
}

export function OverviewPage({ query }: { query: Query }) {
  const overview = useOverview();
  const range = query.range ?? "";
  const counts = useLive(range, 15_000, () => call("counts", { ...STEPS[range] }));
  const chooser = (
    <Choice label="Over" value={range} options={RANGES} choose={(to) => go("", { range: to })} />
  );
  return (
    <Page title="Overview">
      <Attention live={overview} />
      <Card title="Work" tools={chooser}>
        <Loaded live={counts}>{({ steps }) => <Charts steps={steps} />}</Loaded>
      </Card>
      {overview.data && (
        <Loaded live={overview}>{({ activity }) => <Health activity={activity} />}</Loaded>
      )}
      <History />
    </Page>
  );
}
