import { count, sentence, span } from "../shared/format.ts";
import type { Verdict } from "../shared/verdict.tsx";
import type { ApiVerdict, Finding, Job } from "./api/messages.ts";

export function verdictOf(verdict: ApiVerdict): Verdict {
  return verdict.replace("VERDICT_", "").toLowerCase() as Verdict;
}

export function hasEnded({ state }: Job): boolean {
  return state === "JOB_STATE_FINISHED" || state === "JOB_STATE_CANCELLED";
}

export function jobUrl(id: string): string {
  return `/jobs/${encodeURIComponent(id)}`;
}

export function jobsUrl(filter: Record<string, string>): string {
  return `/jobs?${new URLSearchParams(filter)}`;
}

export type PlacedFinding = Finding & { plate?: number };

/** Worst first. */
export function findingsOf({ plates }: Job): PlacedFinding[] {
  const weight = ({ severity, score }: Finding) => (severity === "VERDICT_BLOCK" ? 2 : 0) + score;
  return plates
    .flatMap(({ number, findings }) => findings.map((finding) => ({ ...finding, plate: number })))
    .sort((one, other) => weight(other) - weight(one));
}

export function placeOf({ plate, layer, firstLine, lastLine }: PlacedFinding): string {
  const parts = [
    plate && `plate ${plate}`,
    layer !== undefined && `layer ${layer}`,
    span("line", firstLine, lastLine),
  ];
  return parts.filter(Boolean).join(", ");
}

/** Why a finished job has its verdict, in one line. */
export function gist(job: Job): string {
  if (job.verdict === "VERDICT_ERROR") return sentence(job.error);
  const [worst, ...others] = findingsOf(job);
  if (worst) {
    const rest = others.length > 0 ? `, and ${count(others.length, "more finding")}` : "";
    return `${sentence(worst.found)} (${placeOf(worst)})${rest}`;
  }
  const layers = job.plates.reduce((sum, plate) => sum + plate.layers, 0);
  return `Nothing found in ${count(layers, "layer")}`;
}
