// Compares a group with its targets' journals, on request.
import { useState } from "react";
import { useLive } from "../api/live";
import { call } from "../api/rpc";
import type { Reconciled, Report } from "../api/types";
import { Card, Loaded, Note, Text, Time } from "../parts/basics";
import { counted } from "../words";

function Findings({ found, groupKey, at }: { found: Reconciled; groupKey: string; at: string }) {
  // Groups may share a correlation id.
  const own = found.discrepancies.filter(({ key }) => key === groupKey || key === null);
  const jobs = found.jobs.filter(({ key }) => key === groupKey);
  const applied = jobs.filter(({ effect }) => effect === "applied").length;
  const unknown = jobs.some(({ effect }) => effect === "unknown");
  const agrees =
    own.length + found.unreachable.length === 0 && (jobs.length > 0 || found.truncated);
  return (
    <div className="body" role="status">
      {own.map(({ message }, index) => (
        <Note key={index} tone="bad">
          <Text>{message}</Text>
        </Note>
      ))}
      {found.unreachable.map(({ target, message }) => (
        <Note key={target} tone="warn">
          The journal of <Text>{target}</Text> could not be read: <Text>{message}</Text>
        </Note>
      ))}
      {agrees && (
        <Note tone={unknown ? "warn" : "good"}>
          <strong>The journals agree with the report</strong>, as of <Time of={at} />.{" "}
          {!found.truncated && `${counted(applied, "job")} applied.`}{" "}
          {unknown && "They cannot tell what a job with an unknown effect did."}
        </Note>
      )}
      {jobs.length === 0 && !found.truncated && (
        <Note tone="warn">No job of this group was found.</Note>
      )}
    </div>
  );
}

function Check({ report }: { report: Report }) {
  const [answer] = useState(async () => ({
    found: await call("reconcile", { correlation_ids: [report.correlation_id] }, 120_000),
    at: new Date().toISOString(),
  }));
  const live = useLive("", Infinity, () => answer);
  return <Loaded live={live}>{(data) => <Findings {...data} groupKey={report.key} />}</Loaded>;
}

export function Reconcile({ report }: { report: Report }) {
  const [checks, setChecks] = useState(0);
  return (
    <Card title="Journals" tools={<button onClick={() => setChecks(checks + 1)}>Reconcile</button>}>
      {checks > 0 ? (
        <Check key={checks} report={report} />
      ) : (
        <p className="body faint">
          Each commit leaves a row in its database's journal. Reconcile reads those and compares
          them with this report. It changes nothing.
        </p>
      )}
    </Card>
  );
}
