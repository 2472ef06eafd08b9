// The frame around the pages: who is signed in, where they are, and whether the daemon answers.
import { Component, type ReactNode, useEffect, useRef } from "react";
import { type Live, refreshAll, useLive } from "./api/live";
import { call, signOut } from "./api/rpc";
import type { Info } from "./api/types";
import { GroupPage } from "./pages/group";
import { GroupsPage } from "./pages/groups";
import { MigrationsPage } from "./pages/migrations";
import { OverviewPage } from "./pages/overview";
import { QueuesPage } from "./pages/queues";
import { SchedulePage } from "./pages/schedule";
import { SchedulesPage } from "./pages/schedules";
import { SignInPage } from "./pages/sign_in";
import { Empty, Loaded, Page, Text, Time } from "./parts/basics";
import { InfoContext } from "./parts/caller";
import { Dialogs } from "./parts/dialog";
import { link, type Query, useRoute } from "./route";

const INFO_TIMEOUT_MS = 5000;
const MENU = {
  "": "Overview",
  groups: "Groups",
  queues: "Queues",
  schedules: "Schedules",
  migrations: "Migrations",
};
const PAGES = new Map<string, (props: { query: Query }) => JSX.Element>([
  ["", OverviewPage],
  ["groups", GroupsPage],
  ["group", GroupPage],
  ["queues", QueuesPage],
  ["schedules", SchedulesPage],
  ["schedule", SchedulePage],
  ["migrations", MigrationsPage],
]);

function NoSuchPage() {
  return (
    <Page title="No such page">
      <Empty title="This link leads nowhere" />
    </Page>
  );
}

/** A page that cannot be drawn must not leave a blank window. */
class Guard extends Component<{ children: ReactNode }, { fault?: string }> {
  state: { fault?: string } = {};

  static getDerivedStateFromError(thrown: unknown) {
    return { fault: String(thrown) };
  }

  render() {
    return this.state.fault ? (
      <Empty title="This page could not be drawn">
        <Text>{this.state.fault}</Text>
      </Empty>
    ) : (
      this.props.children
    );
  }
}

function Banner({ live: { data, error } }: { live: Live<Info> }) {
  return (
    <div role="alert">
      {data && error && (
        <div className="banner">
          <strong>The daemon is out of reach.</strong> This page is as of <Time of={data.now} />.
          Trying again…
        </div>
      )}
      {data && !error && !data.healthy && (
        <div className="banner">
          <strong>The daemon cannot use its database.</strong>{" "}
          <Text>{data.database.message ?? ""}</Text>
        </div>
      )}
    </div>
  );
}

export function App({ trouble }: { trouble?: string }) {
  const { page, query } = useRoute();
  const live = useLive("", 3000, () => call("info", {}, INFO_TIMEOUT_MS));
  const main = useRef<HTMLElement>(null);
  const place = [page, query.key, query.name].join();
  useEffect(() => {
    document.querySelector("dialog")?.close();
    main.current?.focus();
    scrollTo(0, 0);
  }, [place]);

  if (live.error?.code === "signed_out") return <SignInPage trouble={trouble} />;
  const Current = PAGES.get(page) ?? NoSuchPage;
  const caller = live.data?.caller;
  return (
    <Dialogs>
      <header className="top">
        <a className="brand" href={link("")}>
          <img src="icon.svg" alt="" /> Settle
        </a>
        <nav aria-label="Sections">
          {Object.entries(MENU).map(([name, title]) => (
            <a
              key={name}
              href={link(name)}
              aria-current={name === page || name === `${page}s` ? "page" : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        <div className="who">
          {caller && (
            <span>
              <Text>{caller.name}</Text>
              {caller.changes === "none" && ", read-only"}
            </span>
          )}
          <button onClick={() => void signOut().then(refreshAll, refreshAll)}>Sign out</button>
        </div>
      </header>
      <Banner live={live} />
      <main ref={main} tabIndex={-1}>
        <Loaded live={live.data ? { data: live.data } : live}>
          {(info) => (
            <InfoContext.Provider value={info}>
              <Guard key={place}>
                <Current query={query} />
              </Guard>
            </InfoContext.Provider>
          )}
        </Loaded>
        <p className="zone faint">
          Times are in {Intl.DateTimeFormat().resolvedOptions().timeZone}.
        </p>
      </main>
    </Dialogs>
  );
}
