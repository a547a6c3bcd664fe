import { Ban, Check, CircleSlash, Clock, Hourglass, type LucideIcon, Stamp } from "lucide-preact";
import { VerdictBadge } from "../../shared/verdict.tsx";
import type { Job, ReviewState } from "../api/messages.ts";
import { verdictOf } from "../job.ts";
import { Spinner } from "./states.tsx";

export interface Sign {
  label: string;
  Icon: LucideIcon;
  tone?: "pass" | "review" | "block" | "info";
}

export function Badge({ label, Icon, tone }: Sign) {
  return (
    <span class={tone ? `badge tone-${tone}` : "badge"}>
      <Icon size={14} aria-hidden="true" />
      {label}
    </span>
  );
}

export function JobBadge({ job }: { job: Job }) {
  switch (job.state) {
    case "JOB_STATE_QUEUED":
      return <Badge label="Queued" Icon={Clock} />;
    case "JOB_STATE_RUNNING":
      return (
        <span class="badge tone-info">
          <Spinner size={14} />
          Scanning
        </span>
      );
    case "JOB_STATE_CANCELLED":
      return <Badge label="Cancelled" Icon={CircleSlash} />;
    case "JOB_STATE_FINISHED":
      return <VerdictBadge verdict={verdictOf(job.verdict)} />;
  }
}

export const RELEASED: Sign = { label: "Released", Icon: Stamp, tone: "pass" };
export const REJECTED: Sign = { label: "Rejected", Icon: Ban, tone: "block" };

const REVIEWS: Partial<Record<ReviewState, Sign>> = {
  REVIEW_STATE_WAITING: { label: "Awaits decision", Icon: Hourglass, tone: "info" },
  REVIEW_STATE_RELEASED: RELEASED,
  REVIEW_STATE_REJECTED: REJECTED,
  REVIEW_STATE_PASSED_LATER: { label: "Passed later", Icon: Check },
};

export function ReviewBadge({ job }: { job: Job }) {
  const sign = REVIEWS[job.review];
  return sign ? <Badge {...sign} /> : null;
}
