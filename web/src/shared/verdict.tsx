import { CircleCheck, CircleQuestionMark, OctagonX, TriangleExclamationPoint } from "lucide-preact";

export type Verdict = "pass" | "review" | "block" | "error";

/** From best to worst. Each has a shape of its own, so that colour is never the only sign. */
export const VERDICTS = {
  pass: { rank: 0, label: "Pass", Icon: CircleCheck },
  review: { rank: 1, label: "Review", Icon: TriangleExclamationPoint },
  block: { rank: 2, label: "Block", Icon: OctagonX },
  error: { rank: 3, label: "Error", Icon: CircleQuestionMark },
};

export function VerdictBadge({ verdict }: { verdict: Verdict }) {
  const { label, Icon } = VERDICTS[verdict];
  return (
    <span class={`badge tone-${verdict}`}>
      <Icon size={14} aria-hidden="true" />
      {label}
    </span>
  );
}
