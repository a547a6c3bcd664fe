import { FileUp, Inbox, SearchX, X } from "lucide-preact";
import { bytes, sentence } from "../../shared/format.ts";
import { VERDICTS } from "../../shared/verdict.tsx";
import { call } from "../api/client.ts";
import { useLive } from "../api/hooks.ts";
import type { Job, JobFilter } from "../api/messages.ts";
import { jobUrl } from "../job.ts";
import { ChoiceFilter, Pager, PrinterFilter, TextFilter, useAddress } from "../parts/address.tsx";
import { JobBadge, ReviewBadge } from "../parts/badges.tsx";
import { Page, Table } from "../parts/page.tsx";
import { Await, Blank } from "../parts/states.tsx";
import { FileName, Given, Printer, Time } from "../parts/text.tsx";
import { useSession } from "../session.ts";

const STATUSES: [string, string][] = [
  ...Object.entries(VERDICTS).map(([verdict, { label }]): [string, string] => [verdict, label]),
  ["queued", "Queued"],
  ["running", "Scanning"],
  ["cancelled", "Cancelled"],
  ["dead", "Failed in the service"],
];
const REVIEWS: [string, string][] = [
  ["waiting", "Awaits decision"],
  ["released", "Released"],
  ["rejected", "Rejected"],
];
/** Filters that have no field. A job's page links to them. */
const LINKED = ["sha256", "submitter", "label", "value"];

/** Midnight in the browser's time zone. What is no date goes to the service, which says so. */
function midnight(day: string | undefined, daysLater = 0): string | undefined {
  if (!day) return undefined;
  const time = new Date(`${day}T00:00`);
  time.setDate(time.getDate() + daysLater);
  return time.toJSON() ?? day;
}

function filterOf(query: Record<string, string>): JobFilter {
  const { status, review, label } = query;
  const isVerdict = Object.hasOwn(VERDICTS, status);
  return {
    verdict: isVerdict ? `VERDICT_${status.toUpperCase()}` : undefined,
    state: status && !isVerdict && status !== "dead" ? `JOB_STATE_${status.toUpperCase()}` : undefined,
    dead: status === "dead",
    review: review ? `REVIEW_STATE_${review.toUpperCase()}` : undefined,
    fileNameContains: query.name?.trim(),
    printer: query.printer,
    orderId: query.order?.trim(),
    sha256: query.sha256,
    submitter: query.submitter,
    labels: label ? { [label]: query.value ?? "" } : undefined,
    submittedAfter: midnight(query.from),
    submittedBefore: midnight(query.to, 1),
  };
}

export function JobsPage() {
  const { may } = useSession();
  const { query, page } = useAddress();
  const request = { filter: filterOf(query), ...page };
  const live = useLive((signal) => call("ListJobs", request, signal), JSON.stringify(request));
  const isFiltered = Object.keys(query).length > 0;
  const scan = may.submit && (
    <a class="button primary" href="/scan">
      <FileUp size={16} aria-hidden="true" /> Scan files
    </a>
  );
  const nothing = isFiltered ? (
    <Blank Icon={SearchX} title="No job matches">
      Jobs that match will appear here as they arrive.
    </Blank>
  ) : (
    <Blank Icon={Inbox} title="No jobs yet">
      Files appear here as they arrive from slicers, from <code>layerguard submit</code> and from this
      console.
    </Blank>
  );
  return (
    <Page title="Jobs" about="Every submission, newest first." actions={scan}>
      <div class="card" aria-busy={live.isOutdated}>
        <search class="filters">
          <TextFilter label="File name" name="name" />
          <ChoiceFilter label="Status" name="status" choices={STATUSES} />
          <ChoiceFilter label="Decision" name="review" choices={REVIEWS} />
          <PrinterFilter />
          <TextFilter label="Order" name="order" />
          <TextFilter label="From" name="from" isDate />
          <TextFilter label="To" name="to" isDate />
          {LINKED.filter((name) => query[name]).map((name) => (
            <span class="chip">
              {sentence(name)}: <Given text={query[name]} />
            </span>
          ))}
          {isFiltered && (
            <a class="button" href="/jobs">
              <X size={16} aria-hidden="true" /> Clear
            </a>
          )}
        </search>
        <Await live={live}>
          {({ jobs, nextPageToken }) => (
            <>
              {jobs.length > 0 ? <Jobs jobs={jobs} /> : nothing}
              <Pager nextPageToken={nextPageToken} />
            </>
          )}
        </Await>
      </div>
    </Page>
  );
}

function Jobs({ jobs }: { jobs: Job[] }) {
  return (
    <Table label="Jobs" head={["File", "Status", "Printer", "Order", "Submitted by", "Size", "Submitted"]}>
      {jobs.map((job) => (
        <tr key={job.id}>
          <td class="name">
            <a href={jobUrl(job.id)}>
              <FileName of={job} />
            </a>
          </td>
          <td class="whole">
            <JobBadge job={job} /> <ReviewBadge job={job} />
          </td>
          <td>
            <Printer name={job.printer} />
          </td>
          <td>
            <Given text={job.orderId} />
          </td>
          <td>
            <Given text={job.submitter} />
          </td>
          <td class="whole">{bytes(job.sizeBytes)}</td>
          <td class="whole">
            <Time at={job.submittedAt} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
