// What surrounds every page once the user has signed in.

import { Activity, ClipboardCheck, Database, FileUp, List, Lock, LogOut, Radio, Unplug } from "lucide-preact";
import type { ComponentType } from "preact";
import { useEffect } from "preact/hooks";
import { Route, Router, useLocation, useRoute } from "preact-iso";
import { number } from "../shared/format.ts";
import { Logo } from "../shared/logo.tsx";
import { followChanges, link } from "./api/changes.ts";
import { call, signOut } from "./api/client.ts";
import { useLive } from "./api/hooks.ts";
import { JobPage } from "./pages/job.tsx";
import { JobsPage } from "./pages/jobs.tsx";
import { ReviewPage } from "./pages/review.tsx";
import { ScanPage } from "./pages/scan.tsx";
import { SqlPage } from "./pages/sql.tsx";
import { StatusPage } from "./pages/status.tsx";
import { Badge } from "./parts/badges.tsx";
import { DecisionDialog } from "./parts/decide.tsx";
import { DropTarget } from "./parts/drop.tsx";
import { focusHeading, Page } from "./parts/page.tsx";
import { Blank } from "./parts/states.tsx";
import { Given } from "./parts/text.tsx";
import { Toast } from "./parts/toast.tsx";
import { type Right, useSession } from "./session.ts";
import { followJobs } from "./uploads.ts";

/** The service lists these paths too, in `pages.rs`. */
const SECTIONS = [
  { path: "/jobs", name: "Jobs", Icon: List, right: "list", View: JobsPage },
  { path: "/scan", name: "Scan", Icon: FileUp, right: "submit", View: ScanPage },
  { path: "/review", name: "Review", Icon: ClipboardCheck, right: "list", View: ReviewPage },
  { path: "/status", name: "Status", Icon: Activity, right: "monitor", View: StatusPage },
  { path: "/sql", name: "SQL", Icon: Database, right: "query", View: SqlPage },
] as const;

const NEEDS: Record<Right, string> = {
  submit: "the role submit",
  get: "the role submit, read or review",
  list: "the role read or review",
  decide: "the role review",
  query: "the role read",
  monitor: "the role read or review, for all printers",
};

export function Shell() {
  const { may } = useSession();
  useEffect(() => {
    const over = new AbortController();
    if (may.list) followChanges(over.signal);
    if (may.submit) followJobs(over.signal);
    return () => over.abort();
  }, []);
  return (
    <>
      <Bar />
      <main class="console stack">
        <Router>
          <Route path="/" component={Home} />
          <Route path="/jobs/:id" component={Guarded} right="get" View={JobPage} />
          {SECTIONS.map(({ path, right, View }) => (
            <Route path={path} component={Guarded} right={right} View={View} />
          ))}
        </Router>
        <DecisionDialog />
        <Toast />
        {may.submit && <DropTarget />}
      </main>
    </>
  );
}

function Bar() {
  const { token, may } = useSession();
  const { path } = useLocation();
  const roles = token.roles.map((role) => role.replace("ROLE_", "").toLowerCase());
  return (
    <header class="bar">
      <button type="button" class="button skip" onClick={focusHeading}>
        Skip to the page
      </button>
      <a class="brand" href="/">
        <Logo size={26} /> Layerguard
      </a>
      <nav aria-label="Sections">
        {SECTIONS.filter(({ right }) => may[right]).map((section) => (
          <a href={section.path} aria-current={path.startsWith(section.path) ? "page" : undefined}>
            <section.Icon size={16} aria-hidden="true" />
            {section.name}
            {section.View === ReviewPage && <WaitingCount />}
          </a>
        ))}
      </nav>
      <span role="status">
        {link.value === "live" && <Badge label="Live" Icon={Radio} />}
        {link.value === "broken" && <Badge label="Reconnecting" Icon={Unplug} tone="review" />}
      </span>
      <p class="user">
        <Given text={token.name} /> <small class="muted">{roles.join(", ")}</small>
      </p>
      <button type="button" class="button" onClick={signOut}>
        <LogOut size={16} aria-hidden="true" /> Sign out
      </button>
    </header>
  );
}

function WaitingCount() {
  const total = useLive((signal) => call("ListReviewQueue", { pageSize: 1 }, signal)).data?.total;
  if (!total) return null;
  return (
    <span class="tally">
      {number(total)} <span class="visually-hidden">waiting</span>
    </span>
  );
}

function Home() {
  const { may } = useSession();
  const { route } = useLocation();
  const first = SECTIONS.find(({ right }) => may[right]);
  useEffect(() => first && route(first.path, true), []);
  return first ? null : <Forbidden right="get" />;
}

function Guarded({ right, View }: { right: Right; View: ComponentType }) {
  const { path } = useRoute();
  // The key gives each job a page of its own.
  return useSession().may[right] ? <View key={path} /> : <Forbidden right={right} />;
}

function Forbidden({ right }: { right: Right }) {
  return (
    <Page title="Not allowed">
      <div class="card">
        <Blank Icon={Lock} title="Your token cannot open this page">
          It needs {NEEDS[right]}.
        </Blank>
      </div>
    </Page>
  );
}
