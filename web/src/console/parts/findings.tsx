import { count, sentence } from "../../shared/format.ts";
import { titleOf } from "../../shared/titles.ts";
import { VerdictBadge } from "../../shared/verdict.tsx";
import type { Job } from "../api/messages.ts";
import { findingsOf, placeOf, verdictOf } from "../job.ts";
import { Given } from "./text.tsx";

const LISTED_FINDINGS = 200;

/**
 * The worst findings in words, for where there is no viewer. A brief list has one for each class and plate, so that
 * a fault in many layers hides no other.
 */
export function Findings({ job, isBrief = false }: { job: Job; isBrief?: boolean }) {
  const findings = findingsOf(job);
  const kinds = Map.groupBy(findings, (finding) => `${finding.plate} ${finding.class}`);
  const shown = (isBrief ? Array.from(kinds.values(), ([worst]) => worst) : findings).slice(
    0,
    LISTED_FINDINGS,
  );
  const rest = findings.length - shown.length;
  return (
    <ul class="entries">
      {shown.map((finding) => (
        <li>
          <p class="row">
            <VerdictBadge verdict={verdictOf(finding.severity)} />
            <strong>{titleOf(finding)}</strong>
            <span class="muted">{placeOf(finding)}</span>
          </p>
          <Given text={sentence(finding.message)} />
        </li>
      ))}
      {rest > 0 && <li class="muted">and {count(rest, "more finding")}</li>}
    </ul>
  );
}
