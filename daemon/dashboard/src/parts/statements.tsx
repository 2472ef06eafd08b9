// The statements of a group or a schedule, as they were written.
import { type Json, write } from "../api/json";
import type { Bound, Entry, Statement, Work } from "../api/types";
import { Text } from "./basics";

const SHOWN_APART = ["name", "sql", "script", "call", "undo", "entry", "called_sql"];

function Sql({ of, called, label }: { of: Statement; called?: string; label?: string }) {
  const text = of.sql ?? of.script ?? called;
  return (
    <>
      {(label ?? of.call) && (
        <div className="label">
          {label}{" "}
          {of.call && (
            <>
              calls <Text>{of.call}</Text>
            </>
          )}
        </div>
      )}
      {text && (
        <pre tabIndex={0}>
          <Text>{text}</Text>
        </pre>
      )}
    </>
  );
}

function Members({ of, except }: { of: object; except: string[] }) {
  const members = Object.entries(of).filter(([name]) => !except.includes(name));
  return (
    <ul className="members">
      {members.map(([name, value]) => (
        <li key={name}>
          {name}{" "}
          <code>
            <Text>{write(value as Json)}</Text>
          </code>
        </li>
      ))}
    </ul>
  );
}

export function EntryView(props: { title: string; of: Entry; sql?: string; undoSql?: string }) {
  return (
    <div className="entry">
      <h3>
        {props.title}
        {props.of.name && <Text>{`: ${props.of.name}`}</Text>}
      </h3>
      <Sql of={props.of} called={props.sql} />
      <Members of={props.of} except={SHOWN_APART} />
      {props.of.undo && <Sql of={props.of.undo} called={props.undoSql} label="Undo" />}
      {props.of.undo && <Members of={props.of.undo} except={SHOWN_APART} />}
    </div>
  );
}

function jobsOf({ first_job: first, row_count, targets }: Bound, entry: Entry): string {
  const grows = ["table", "repeat", "query", "range"].some((member) => entry[member]);
  return row_count * targets.length === 1 && !grows ? `Job ${first}` : `Jobs from ${first}`;
}

const ENTRIES_MAX = 100;
const FOLLOW_UPS = ["then", "catch", "finally"] as const;

export function WorkView(props: { of: Work; bound?: Bound[] }) {
  const { jobs } = props.of;
  return (
    <div className="body">
      <Members of={props.of} except={["key", "correlation_id", "jobs", ...FOLLOW_UPS]} />
      {jobs.slice(0, ENTRIES_MAX).map((entry, index) => {
        const bound = props.bound?.[index];
        return (
          <EntryView
            key={index}
            of={entry}
            sql={bound?.sql}
            undoSql={bound?.undo_sql}
            title={bound ? jobsOf(bound, entry) : `Statement ${index + 1}`}
          />
        );
      })}
      {jobs.length > ENTRIES_MAX && (
        <p className="faint">
          These are the first {ENTRIES_MAX} of {jobs.length} statements.
        </p>
      )}
      {FOLLOW_UPS.map((kind) => {
        const entry = props.of[kind];
        return entry && <EntryView key={kind} title={`Follow-up: ${kind}`} of={entry} />;
      })}
    </div>
  );
}
