import { CircleSlash, Lock, Printer as PrinterIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { useRoute } from "preact-iso";
import { bytes, sentence } from "../../shared/format.ts";
import { Viewer } from "../../viewer/viewer.tsx";
import { announceChange } from "../api/changes.ts";
import { call, post } from "../api/client.ts";
import { useLive, useTask } from "../api/hooks.ts";
import type { ClearanceReason, Job } from "../api/messages.ts";
import { findingsOf, hasEnded, jobsUrl, jobUrl } from "../job.ts";
import { JobBadge, ReviewBadge } from "../parts/badges.tsx";
import { DecisionButtons } from "../parts/decide.tsx";
import { Findings } from "../parts/findings.tsx";
import { Decisions, Deliveries } from "../parts/history.tsx";
import { Card, Page } from "../parts/page.tsx";
import { Await, Blank, Failure, Loading } from "../parts/states.tsx";
import { Given, Printer, Time } from "../parts/text.tsx";
import { useSession } from "../session.ts";

const CLEARANCES: Record<ClearanceReason, string> = {
  CLEARANCE_REASON_PASSED: "These bytes passed their scan for this printer.",
  CLEARANCE_REASON_RELEASED: "A reviewer released these bytes for this printer.",
  CLEARANCE_REASON_NOT_PASSED: "These bytes did not pass, and no release covers them.",
  CLEARANCE_REASON_REJECTED: "A reviewer rejected these bytes for this printer.",
  CLEARANCE_REASON_PENDING: "Their scan has not ended.",
  CLEARANCE_REASON_STALE:
    "The models or the printer's profile have changed since the scan. Scan the file again.",
  CLEARANCE_REASON_NEVER_SCANNED: "These bytes have no verdict for this printer.",
};

export function JobPage() {
  const { token } = useSession();
  const jobId = useRoute().params.id;
  const live = useLive((signal) => call("GetJob", { jobId }, signal));
  const job = live.data?.job;
  const head = job && {
    badges: (
      <span class="row" role="status">
        <JobBadge job={job} /> <ReviewBadge job={job} />
      </span>
    ),
    about: <Summary job={job} />,
    actions: hasEnded(job) ? (
      <DecisionButtons job={job} isOwn={job.submitter === token.name} />
    ) : (
      <Cancel job={job} />
    ),
  };
  return (
    <Page title={job ? job.fileName || "Unnamed file" : "Job"} {...head}>
      <Await live={live}>
        {({ job }) => (
          <>
            {job.state === "JOB_STATE_FINISHED" && <Clearance job={job} />}
            <Scan job={job} />
            <div class="columns">
              <Decisions jobId={job.id} />
              <Deliveries jobId={job.id} />
              <Details job={job} />
            </div>
          </>
        )}
      </Await>
    </Page>
  );
}

function Summary({ job }: { job: Job }) {
  return (
    <>
      Printer: <Printer name={job.printer} />
      {job.orderId && (
        <>
          {" · "}Order: <Given text={job.orderId} />
        </>
      )}
      {" · "}
      {bytes(job.sizeBytes)} · <Time at={job.submittedAt} />
    </>
  );
}

function Cancel({ job }: { job: Job }) {
  const cancelling = useTask();
  if (!useSession().may.submit) return null;
  const cancel = () => cancelling.run(() => call("CancelJob", { jobId: job.id }).finally(announceChange));
  return (
    <>
      {cancelling.error && <Failure error={cancelling.error} />}
      <button type="button" class="button" onClick={cancel}>
        <CircleSlash size={16} aria-hidden="true" /> Cancel job
      </button>
    </>
  );
}

/** What the gateway would be told now. Without a fresh answer, it does not say "cleared". */
function Clearance({ job: { sha256, printer } }: { job: Job }) {
  const { data, error } = useLive((signal) => call("CheckClearance", { sha256, printer }, signal));
  const isCleared = !error && data?.cleared;
  const Icon = isCleared ? PrinterIcon : Lock;
  const reason = error ? `${sentence(error.message)}.` : data && CLEARANCES[data.reason];
  return (
    <p class={`notice banner ${reason ? (isCleared ? "tone-pass" : "tone-review") : ""}`} role="status">
      <Icon size={16} aria-hidden="true" />
      {reason ? (
        <span>
          <strong>{isCleared ? "Cleared to print." : "Not cleared to print."}</strong> {reason}
        </span>
      ) : (
        "Asking whether it may print…"
      )}
    </p>
  );
}

function Scan({ job }: { job: Job }) {
  if (job.state === "JOB_STATE_FINISHED") {
    const hasToolpath = job.plates.some((plate) => plate.verdict !== "VERDICT_ERROR");
    return hasToolpath ? (
      <Toolpath job={job} />
    ) : (
      <Failure about="The file was not scanned" error={new Error(job.error)} />
    );
  }
  return (
    <div class="card">
      {job.state === "JOB_STATE_CANCELLED" ? (
        <Blank Icon={CircleSlash} title="The job was cancelled before it had a verdict" />
      ) : (
        <Loading what={job.state === "JOB_STATE_QUEUED" ? "Waiting for a worker" : "Scanning"} />
      )}
    </div>
  );
}

function Toolpath({ job }: { job: Job }) {
  const view = useTask<Uint8Array<ArrayBuffer>>();
  const load = () =>
    view.run(
      async (signal) => new Uint8Array(await (await post("view", { jobId: job.id }, signal)).arrayBuffer()),
    );
  useEffect(() => void load(), []);
  const viewer = useMemo(() => view.data && <Viewer data={view.data} />, [view.data]);
  if (viewer) return viewer;
  return (
    <>
      {view.error ? (
        <Failure about="The toolpath cannot be shown" error={view.error} retry={load} />
      ) : (
        <div class="card">
          <Loading what="Drawing the toolpath" />
        </div>
      )}
      {findingsOf(job).length > 0 && (
        <Card title="Findings">
          <Findings job={job} />
        </Card>
      )}
    </>
  );
}

function Details({ job }: { job: Job }) {
  const { may } = useSession();
  /** Leads to the jobs that have the same. */
  const shared = (text: string, filter: Record<string, string>) =>
    may.list && text ? (
      <a href={jobsUrl(filter)}>
        <Given text={text} />
      </a>
    ) : (
      <Given text={text} />
    );
  const facts: [string, ComponentChildren][] = [
    ["Submitted by", shared(job.submitter, { submitter: job.submitter })],
    ["Finished", job.finishedAt && <Time at={job.finishedAt} />],
    ["Slicer", job.plates[0]?.slicer && <Given text={job.plates[0].slicer} />],
    ["Model pack", <Given text={job.modelVersion} />],
    [
      "Scanned on",
      job.reused ? "An earlier job's scan was reused" : job.device && <Given text={job.device} />,
    ],
    ["Repeats", job.sourceJobId && <a href={jobUrl(job.sourceJobId)}>An earlier job</a>],
    ["SHA-256", <code>{shared(job.sha256, { sha256: job.sha256 })}</code>],
    ["Job id", <code>{job.id}</code>],
  ];
  const labels = Object.entries(job.labels).toSorted(([one], [other]) => one.localeCompare(other));
  return (
    <Card title="Details">
      <dl class="details">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </>
          ))}
        {labels.length > 0 && <dt>Labels</dt>}
        {labels.map(([label, value]) => (
          <dd>{shared(`${label}=${value}`, { label, value })}</dd>
        ))}
      </dl>
    </Card>
  );
}
