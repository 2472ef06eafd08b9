// A grid of tenants and versions, from the targets' own histories.
import { useLive } from "../api/live";
import { asCallError, call } from "../api/rpc";
import type { Histories, MigrationFile } from "../api/types";
import { Badge, Choice, Empty, Loaded, Note, Page, Pager, Text } from "../parts/basics";
import { useInfo } from "../parts/caller";
import { go, link, type Query } from "../route";
import { counted } from "../words";

const ROWS = 100;
const CELLS = {
  applied: ["✓", "applied"],
  differs: ["≠", "applied, but its text is not that of most tenants"],
  partly: ["!", "partly applied"],
  missing: ["–", "not applied"],
} as const;

interface Tenant {
  name: string;
  /** Whole databases and schemas are compared only with their own kind. */
  isSchema: boolean;
  applied: Map<string, MigrationFile>;
  unfinished: Map<string, MigrationFile>;
}

const byId = (files: MigrationFile[]) =>
  new Map(files.map((file) => [file.version ?? file.name, file]));

function tenantsOf(histories: Histories): Tenant[] {
  return histories.targets.flatMap(({ target, tenants }) =>
    tenants
      .filter((tenant) => tenant.has_history)
      .map(({ schema, applied, unfinished }) => ({
        name: schema === null ? target : `${target} / ${schema}`,
        isSchema: schema !== null,
        applied: byId(histories.applied[applied ?? ""] ?? []),
        unfinished: byId(unfinished),
      })),
  );
}

/** Each version that any tenant has, newest first, with the file that most have for it. */
function versionsOf(tenants: Tenant[]): [string, MigrationFile][] {
  const votes = new Map<string, number>();
  const versions = new Map<string, [MigrationFile, number]>();
  for (const [id, file] of tenants.flatMap((tenant) => [...tenant.applied, ...tenant.unfinished])) {
    const count = (votes.get(id + file.checksum) ?? 0) + 1;
    votes.set(id + file.checksum, count);
    const most = versions.get(id)?.[1] ?? 0;
    // In a tie no text is the usual one.
    if (count >= most) versions.set(id, [count > most ? file : { ...file, checksum: "" }, count]);
  }
  return [...versions]
    .map(([id, [file]]): [string, MigrationFile] => [id, file])
    .sort(([one], [other]) => other.localeCompare(one, "en", { numeric: true }));
}

function cellOf(tenant: Tenant, id: string, usual: MigrationFile): keyof typeof CELLS {
  const file = tenant.applied.get(id);
  if (tenant.unfinished.has(id)) return "partly";
  return !file ? "missing" : file.checksum === usual.checksum ? "applied" : "differs";
}

function Grid({ title, tenants, query }: { title: string; tenants: Tenant[]; query: Query }) {
  const versions = versionsOf(tenants);
  const rows = tenants.map((tenant) => ({
    name: tenant.name,
    cells: versions.map(([id, usual]) => cellOf(tenant, id, usual)),
  }));
  const odd = rows.filter(({ cells }) => cells.some((cell) => cell !== "applied"));
  const chosen = query.show ? odd : rows;
  const first = chosen.length > ROWS ? Number(query.offset ?? 0) || 0 : 0;
  return (
    <section className="card" aria-label={title}>
      <header>
        <h2>
          {title}{" "}
          <span className="faint">
            {counted(rows.length, "tenant")}, {counted(versions.length, "version")}
          </span>
        </h2>
        {odd.length > 0 ? (
          <Badge tone="warn">{`${odd.length} behind or different`}</Badge>
        ) : (
          <Badge tone="good">all alike</Badge>
        )}
      </header>
      <div className="grid" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th>Tenant</th>
              {versions.map(([id, file]) => (
                <th key={id} title={file.name}>
                  <Text>{id}</Text>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {chosen.slice(first, first + ROWS).map(({ name, cells }) => (
              <tr key={name}>
                <th scope="row">
                  <Text>{name}</Text>
                </th>
                {cells.map((cell, index) => (
                  <td
                    key={index}
                    className={cell}
                    aria-label={CELLS[cell][1]}
                    title={`${versions[index]?.[1].name ?? ""}: ${CELLS[cell][1]}`}
                  >
                    {CELLS[cell][0]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pager
        first={first > 0 ? link("migrations", { ...query, offset: undefined }) : undefined}
        next={
          first + ROWS < chosen.length
            ? link("migrations", { ...query, offset: String(first + ROWS) })
            : undefined
        }
      />
    </section>
  );
}

function Grids({ both, query }: { both: Histories[]; query: Query }) {
  const tenants = both.flatMap(tenantsOf);
  const errors = new Map(
    both
      .flatMap(({ targets }) => targets)
      .flatMap(({ target, error }) =>
        error ? [[target, typeof error === "string" ? error : error.message] as const] : [],
      ),
  );
  const kinds = { Databases: false, Schemas: true };
  return (
    <>
      {[...errors].map(([target, message]) => (
        <Note key={target} tone="warn">
          <strong>
            <Text>{target}</Text> could not be read, and is left out.
          </strong>{" "}
          <Text>{message}</Text>
        </Note>
      ))}
      {Object.entries(kinds).map(([title, isSchema]) => {
        const own = tenants.filter((tenant) => tenant.isSchema === isSchema);
        return own.length > 0 && <Grid key={title} title={title} tenants={own} query={query} />;
      })}
      {tenants.length === 0 ? (
        <section className="card">
          <Empty title="No migrations found">
            Try <code>settle migrate db/migrations</code>.
          </Empty>
        </section>
      ) : (
        <p className="faint legend">
          {Object.values(CELLS).map(([sign, text]) => (
            <span key={sign}>
              {sign} {text}
            </span>
          ))}
          <span>A file that no tenant has yet, or a tenant without a history, is not shown.</span>
        </p>
      )}
    </>
  );
}

export function MigrationsPage({ query }: { query: Query }) {
  const { history } = query;
  const info = useInfo();
  const read = async (target: string) => {
    const asked = { targets: [target], history };
    return Promise.all([
      call("migrations", asked),
      call("migrations", { ...asked, schemas: ["*"] }),
    ]);
  };
  // A glob is refused whole if a rule keeps the caller from one of its targets.
  const readPermitted = async () => {
    const each = await Promise.allSettled(info.targets.map(({ name }) => read(name)));
    const failures = each.flatMap((one) =>
      one.status === "rejected" ? [asCallError(one.reason)] : [],
    );
    const failure = failures.find(
      ({ code }) => code !== "forbidden" || failures.length === each.length,
    );
    if (failure) throw failure;
    return each.flatMap((one) => (one.status === "fulfilled" ? one.value : []));
  };
  const live = useLive<Histories[]>(history ?? "", 30_000, () =>
    info.caller.reads === "all" ? read("*") : readPermitted(),
  );
  const filter = (
    <Choice
      label="Show"
      value={query.show}
      options={{ "": "All tenants", odd: "Behind or different" }}
      choose={(show) => go("migrations", { history, show })}
    />
  );
  return (
    <Page title={history ? `Migrations of ${history}` : "Migrations"} tools={filter}>
      <Loaded live={live}>{(both) => <Grids both={both} query={query} />}</Loaded>
    </Page>
  );
}
