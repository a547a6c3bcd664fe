import { count, sentence } from "../../shared/format.ts";
import { VerdictBadge } from "../../shared/verdict.tsx";
import type { Job } from "../api/messages.ts";
import { findingsOf, placeOf, verdictOf } from "../job.ts";
import { Given } from "./text.tsx";

/** The worst findings in words, for where there is no viewer. */
export function Findings({ job, limit }: { job: Job; limit: number }) {
  const findings = findingsOf(job);
  return (
    <ul class="entries">
      {findings.slice(0, limit).map((finding) => (
        <li>
          <p class="row">
            <VerdictBadge verdict={verdictOf(finding.severity)} />
            <strong>{sentence(finding.class.replaceAll("_", " "))}</strong>
            <span class="muted">{placeOf(finding)}</span>
          </p>
          <Given text={sentence(finding.message)} />
        </li>
      ))}
      {findings.length > limit && <li class="muted">and {count(findings.length - limit, "more finding")}</li>}
    </ul>
  );
}
