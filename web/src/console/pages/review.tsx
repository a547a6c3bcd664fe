import { CircleCheck, Inbox } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { call } from "../api/client.ts";
import { useLive } from "../api/hooks.ts";
import type { Job } from "../api/messages.ts";
import { jobUrl } from "../job.ts";
import { Pager, PrinterFilter, useAddress } from "../parts/address.tsx";
import { JobBadge } from "../parts/badges.tsx";
import { DecisionButtons } from "../parts/decide.tsx";
import { DecisionEntry } from "../parts/history.tsx";
import { Page, Table } from "../parts/page.tsx";
import { Await, Blank } from "../parts/states.tsx";
import { FileName, Given, Printer, Time } from "../parts/text.tsx";
import { useSession } from "../session.ts";

const TABS = { "": "Waiting", released: "Released", rejected: "Rejected" };

export function ReviewPage() {
  const { may } = useSession();
  const { query, href } = useAddress();
  const shown = Object.hasOwn(TABS, query.show) ? query.show : "";
  const about = may.decide
    ? "Flagged files stay off their printers until someone releases them. Open one to see what was found."
    : "Flagged files stay off their printers until someone with the review role releases them.";
  return (
    <Page title="Review" about={about}>
      <div class="card">
        <div class="filters">
          <nav class="segments grow" aria-label="Review lists">
            {Object.entries(TABS).map(([show, label]) => (
              <a href={href({ show })} aria-current={show === shown ? "page" : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <PrinterFilter />
        </div>
        {shown ? <Decided key={shown} state={shown} /> : <Waiting />}
      </div>
    </Page>
  );
}

function Waiting() {
  const { query, page } = useAddress();
  const request = { printer: query.printer, ...page };
  const live = useLive((signal) => call("ListReviewQueue", request, signal), JSON.stringify(request));
  return (
    <Await live={live}>
      {({ entries, nextPageToken }) => (
        <>
          {entries.length === 0 ? (
            <Blank Icon={CircleCheck} title="Nothing waits for a decision">
              Files that a scan flags will appear here.
            </Blank>
          ) : (
            <Entries about="Waiting since">
              {entries.map(({ job, waitingSince, ownSubmission }) => (
                <Row key={job.id} job={job} isOwn={ownSubmission}>
                  <Time at={waitingSince} />
                  {job.decision && <DecisionEntry decision={job.decision} />}
                </Row>
              ))}
            </Entries>
          )}
          <Pager nextPageToken={nextPageToken} />
        </>
      )}
    </Await>
  );
}

function Decided({ state }: { state: string }) {
  const { query, page } = useAddress();
  const request = {
    filter: { review: `REVIEW_STATE_${state.toUpperCase()}`, printer: query.printer },
    ...page,
  };
  const live = useLive((signal) => call("ListJobs", request, signal), JSON.stringify(request));
  return (
    <Await live={live}>
      {({ jobs, nextPageToken }) => (
        <>
          {jobs.length === 0 ? (
            <Blank Icon={Inbox} title={`No file is ${state}`} />
          ) : (
            <Entries about="Decision">
              {jobs.map((job) => (
                <Row key={job.id} job={job} isOwn={false}>
                  {job.decision && <DecisionEntry decision={job.decision} />}
                </Row>
              ))}
            </Entries>
          )}
          <Pager nextPageToken={nextPageToken} />
        </>
      )}
    </Await>
  );
}

function Entries({ about, children }: { about: string; children: ComponentChildren }) {
  const actions = <span class="visually-hidden">Actions</span>;
  return (
    <Table
      label="Flagged files"
      head={["File", "Verdict", "Printer", "Order", "Submitted by", about, actions]}
    >
      {children}
    </Table>
  );
}

function Row({ job, isOwn, children }: { job: Job; isOwn: boolean; children: ComponentChildren }) {
  return (
    <tr>
      <td class="name">
        <a href={jobUrl(job.id)}>
          <FileName of={job} />
        </a>
      </td>
      <td>
        <JobBadge job={job} />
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
      <td class="story">{children}</td>
      <td>
        <div class="row end">
          <DecisionButtons job={job} isOwn={isOwn} />
        </div>
      </td>
    </tr>
  );
}
