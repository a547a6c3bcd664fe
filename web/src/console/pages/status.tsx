import { ServerOff, TriangleAlert } from "lucide-preact";
import { count, number } from "../../shared/format.ts";
import { call } from "../api/client.ts";
import { useLive } from "../api/hooks.ts";
import type { Duration, QueueStatus } from "../api/messages.ts";
import { jobsUrl } from "../job.ts";
import { Card, Page, Table } from "../parts/page.tsx";
import { Await, Blank } from "../parts/states.tsx";
import { age, Given, Time } from "../parts/text.tsx";
import { useSession } from "../session.ts";

/** Tasks and workers change with no change to a job. */
const POLL_MS = 2000;

export function StatusPage() {
  const { version } = useSession();
  const live = useLive((signal) => call("GetServiceStatus", {}, signal), "", POLL_MS);
  return (
    <Page
      title="Status"
      about={`The queue and the workers of all coordinators. This one runs Layerguard ${version}.`}
    >
      <Await live={live}>
        {({ queue }) => (
          <>
            {queue.workers.length === 0 && queue.queuedJobs > 0 && (
              <p class="notice banner tone-review" role="status">
                <TriangleAlert size={16} aria-hidden="true" />
                Jobs are waiting, and there is no worker to scan them.
              </p>
            )}
            <Figures queue={queue} />
            <Workers queue={queue} />
          </>
        )}
      </Await>
    </Page>
  );
}

function Figures({ queue }: { queue: QueueStatus }) {
  const oldest = (amount: number, since: Duration = "0s") =>
    amount > 0 ? `The oldest came ${age(Number.parseFloat(since))} ago` : "None waits";
  const figures: [string, number, string, string][] = [
    ["Queued", queue.queuedJobs, oldest(queue.queuedJobs, queue.oldestJobAge), jobsUrl({ status: "queued" })],
    [
      "Scanning",
      queue.runningJobs,
      `${count(queue.leasedTasks, "task")} with workers, ${number(queue.waitingTasks)} waiting`,
      jobsUrl({ status: "running" }),
    ],
    [
      "Awaiting a decision",
      queue.waitingReviews,
      oldest(queue.waitingReviews, queue.oldestReviewAge),
      "/review",
    ],
    [
      "Failed in the service",
      queue.deadJobs,
      queue.deadJobs > 0 ? "An administrator can retry them" : "None to retry",
      jobsUrl({ status: "dead" }),
    ],
  ];
  return (
    <div class="figures">
      {figures.map(([name, amount, note, href]) => (
        <a class="card" href={href}>
          <span>{name}</span> <strong>{number(amount)}</strong> <span class="muted">{note}</span>
        </a>
      ))}
    </div>
  );
}

function Workers({ queue: { workers } }: { queue: QueueStatus }) {
  return (
    <Card title="Workers">
      {workers.length === 0 ? (
        <Blank Icon={ServerOff} title="No worker was heard from in the last minute">
          Start one with <code>layerguard worker</code>.
        </Blank>
      ) : (
        <Table label="Workers' details" head={["Worker", "Device", "Engine", "Work", "Last heard from"]}>
          {workers.map((worker) => (
            <tr key={worker.id}>
              <td class="mono">
                <Given text={worker.id} />
              </td>
              <td>
                <Given text={worker.device} />
              </td>
              <td>
                <Given text={worker.engine} />
              </td>
              <td>{worker.leasedTasks > 0 ? count(worker.leasedTasks, "task") : "Idle"}</td>
              <td>
                <Time at={worker.seenAt} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Card>
  );
}
