// What became of a file after its scan: decisions and deliveries.

import { CircleAlert, CircleQuestionMark, PackageCheck, TimerOff, Undo2 } from "lucide-preact";
import { sentence } from "../../shared/format.ts";
import { call } from "../api/client.ts";
import { useLive } from "../api/hooks.ts";
import type { Alarm, Decision, DecisionKind, Delivery } from "../api/messages.ts";
import { Badge, REJECTED, RELEASED, type Sign } from "./badges.tsx";
import { Card } from "./page.tsx";
import { Await } from "./states.tsx";
import { FileName, Given, Lines, Time } from "./text.tsx";

const KINDS: Record<DecisionKind, Sign> = {
  DECISION_KIND_RELEASE: RELEASED,
  DECISION_KIND_REJECT: REJECTED,
  DECISION_KIND_REVOKE: { label: "Revoked", Icon: Undo2 },
  DECISION_KIND_LAPSE: { label: "Release lapsed", Icon: TimerOff, tone: "review" },
};
const ALARMS: Record<Alarm, string> = {
  ALARM_TRUE: " as a true alarm",
  ALARM_FALSE: " as a false alarm",
  ALARM_UNSPECIFIED: "",
};
const OUTCOMES: Record<Delivery["outcome"], Sign> = {
  DELIVERY_OUTCOME_DELIVERED: { label: "Delivered", Icon: PackageCheck, tone: "pass" },
  DELIVERY_OUTCOME_FAILED: { label: "Failed", Icon: CircleAlert, tone: "block" },
  DELIVERY_OUTCOME_UNCONFIRMED: { label: "Unconfirmed", Icon: CircleQuestionMark, tone: "review" },
};
const HOSTS: Record<string, string> = {
  octoprint: "OctoPrint",
  moonraker: "Moonraker",
  prusalink: "PrusaLink",
};

export function DecisionEntry({ decision }: { decision: Decision }) {
  return (
    <div class="entry">
      <p class="row">
        <Badge {...KINDS[decision.kind]} />
        <span class="muted">
          by <Given text={decision.reviewer} otherwise="the service" />
          {ALARMS[decision.alarm]} · <Time at={decision.decidedAt} />
        </span>
      </p>
      <Lines text={decision.reason} />
    </div>
  );
}

export function Decisions({ jobId }: { jobId: string }) {
  const live = useLive((signal) => call("ListDecisions", { jobId }, signal));
  return (
    <Card title="Decisions">
      <Await live={live}>
        {({ decisions, nextPageToken }) => (
          <ul class="entries">
            {decisions.map((decision) => (
              <li key={decision.id}>
                <DecisionEntry decision={decision} />
              </li>
            ))}
            {decisions.length === 0 && (
              <li class="muted">Nobody has decided on these bytes for this printer.</li>
            )}
            {nextPageToken && <li class="muted">Earlier ones are in the SQL table decisions.</li>}
          </ul>
        )}
      </Await>
    </Card>
  );
}

function start({ started }: Delivery): string {
  if (started === undefined) return "The print may have started.";
  return started ? "The print was started." : "The print was not started.";
}

export function Deliveries({ jobId }: { jobId: string }) {
  const live = useLive((signal) => call("ListDeliveries", { jobId }, signal));
  return (
    <Card title="Deliveries">
      <Await live={live}>
        {({ deliveries, queued }) => (
          <ul class="entries">
            {queued && <li>The gateway will deliver this file once it is cleared, and will not start it.</li>}
            {deliveries.map((delivery) => (
              <li key={delivery.id} class="entry">
                <p class="row">
                  <Badge {...OUTCOMES[delivery.outcome]} />
                  <span class="muted">
                    to <Given text={HOSTS[delivery.host] ?? delivery.host} /> after a{" "}
                    {delivery.decisionId ? "release" : "pass"} · <Time at={delivery.deliveredAt} />
                  </span>
                </p>
                <p>
                  As <FileName of={delivery} />. {start(delivery)} <Lines text={sentence(delivery.detail)} />
                </p>
              </li>
            ))}
            {deliveries.length === 0 && !queued && (
              <li class="muted">The gateway has not sent these bytes to this printer.</li>
            )}
          </ul>
        )}
      </Await>
    </Card>
  );
}
