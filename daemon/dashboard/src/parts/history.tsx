// Who has done what.
import { write } from "../api/json";
import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Action } from "../api/types";
import { link } from "../route";
import { actionText } from "../words";
import { Card, Empty, GroupLink, Loaded, Text, Time } from "./basics";
import { type Column, Table } from "./table";

function detailText({ detail }: Action): string {
  const shown = Object.entries(detail).filter(([name]) => !["jobs", "passed_over"].includes(name));
  return shown.map(([name, value]) => `${name.replace("_", " ")}: ${write(value)}`).join(", ");
}

function Subject({ of: { kind, subject } }: { of: Action }) {
  if (kind === "group") return <GroupLink of={subject} />;
  const target = kind === "queue" ? link("queues") : link("schedule", { name: subject });
  return (
    <>
      {kind}{" "}
      <a className="name" href={target}>
        <Text>{subject}</Text>
      </a>
    </>
  );
}

/** `about` has the `key` or the `schedule`; without one, all are shown. */
export function History({ about }: { about?: Record<string, string> }) {
  const live = useLive(JSON.stringify(about ?? {}), 15_000, () =>
    call("actions", { ...about, limit: about ? 50 : 10 }),
  );
  const columns: Column<Action>[] = [
    { title: "When", cell: (action) => <Time of={action.at} /> },
    { title: "Who", cell: (action) => <Text>{action.caller}</Text> },
    { title: "Did", cell: actionText },
    ...(about ? [] : [{ title: "To", cell: (action: Action) => <Subject of={action} /> }]),
    { title: "With", kind: "wide", cell: (action) => <Text>{detailText(action)}</Text> },
  ];
  return (
    <Card title="Who did what">
      <Loaded live={live}>
        {({ actions }) => (
          <Table
            items={actions}
            idOf={(action) => action.at + action.subject}
            columns={columns}
            empty={<Empty title="Nobody has stepped in" />}
          />
        )}
      </Loaded>
    </Card>
  );
}
