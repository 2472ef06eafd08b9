// A table whose rows keep their places, and become cards at a phone's width.
import type { ReactNode } from "react";
import { type Steady, useSteady } from "../api/live";
import { number } from "../words";

export interface Column<T> {
  title: string;
  cell: (item: T) => ReactNode;
  /** A class: `number` aligns right, and `wide` takes the room that is left. */
  kind?: "number" | "wide";
}

/** Offers what has changed. It takes the same room while there is nothing. */
export function Changes({ steady }: { steady: Steady<unknown> }) {
  const gone = steady.rows.filter((row) => row.gone).length;
  const parts = [steady.fresh && `${number(steady.fresh)} new`, gone && `${number(gone)} gone`];
  return (
    <span className="changes" aria-live="polite">
      {steady.fresh + gone > 0 && (
        <button onClick={steady.showAll}>
          {parts.filter(Boolean).join(", ")}: update the list
        </button>
      )}
    </span>
  );
}

export function Table<T>(props: {
  items: T[];
  idOf: (item: T) => string;
  columns: Column<T>[];
  empty: ReactNode;
}) {
  const steady = useSteady(props.items, props.idOf);
  if (steady.rows.length === 0) return <>{props.empty}</>;
  return (
    <div className="listing">
      <Changes steady={steady} />
      <table>
        <thead>
          <tr>
            {props.columns.map(({ title, kind }) => (
              <th key={title} className={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {steady.rows.map(({ id, item, gone }) => (
            <tr
              key={id}
              className={gone ? "gone" : undefined}
              title={gone ? "No longer in this list; shown as it last was" : undefined}
            >
              {props.columns.map(({ title, kind, cell }) => (
                <td key={title} className={kind} data-title={title}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
