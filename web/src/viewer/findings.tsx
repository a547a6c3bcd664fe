// The reasons for the verdict, gravest first.

import { CircleCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { count, number, sentence, visible } from "../shared/format.ts";
import { titleOf } from "../shared/titles.ts";
import { VerdictBadge } from "../shared/verdict.tsx";
import { type Run, whereIs } from "./blame.ts";
import type { Finding, Plate, Shape } from "./data.ts";

interface Props {
  plate: Plate;
  runs: Run[];
  chosen?: Finding;
  onChoose: (finding: Finding) => void;
}

const RUNS_AT_A_TIME = 50;
const LAYER_BUTTONS = 14;

export function Findings({ plate, runs, chosen, onChoose }: Props) {
  const [listed, setListed] = useState(RUNS_AT_A_TIME);
  return (
    <section class="card findings" aria-label="Findings">
      <div class="card-head">
        <h2 class="grow">Findings</h2>
        {runs.length > 0 && <span class="muted">{number(plate.findings.length)}, gravest first</span>}
      </div>
      {runs.length === 0 ? (
        <div class="all-clear">
          <CircleCheck size={36} aria-hidden="true" />
          <h3>Nothing found</h3>
          <p class="muted">
            Every line was read. No sabotage, unsafe command, doubtful syntax or prohibited shape was found.
          </p>
          <p class="muted">A design that was altered before slicing would not show here.</p>
        </div>
      ) : (
        <ol>
          {runs.slice(0, listed).map((run) => (
            <Entry
              key={`${run.worst.class} ${run.worst.layer}`}
              run={run}
              rules={plate.rules}
              chosen={run.findings.find((finding) => finding === chosen)}
              onChoose={onChoose}
            />
          ))}
          {runs.length > listed && (
            <li class="more">
              <button type="button" class="button" onClick={() => setListed(listed + RUNS_AT_A_TIME)}>
                Show more ({number(runs.length - listed)} not listed)
              </button>
            </li>
          )}
        </ol>
      )}
    </section>
  );
}

function Entry({
  run,
  rules,
  chosen,
  onChoose,
}: { run: Run; rules: Plate["rules"] } & Pick<Props, "chosen" | "onChoose">) {
  const { findings, worst } = run;
  const finding = chosen ?? worst;
  const broken = new Set([finding.rule, ...(finding.offences ?? []).map(({ rule }) => rule)]);
  return (
    <li class={`finding tone-${worst.severity}`} aria-current={chosen && "true"}>
      <button type="button" onClick={() => onChoose(worst)}>
        <strong>{titleOf(worst)}</strong>
        <VerdictBadge verdict={worst.severity} />
        <span class="muted where">{sentence(whereIs(findings[0], findings.at(-1)))}</span>
      </button>
      <dl>
        <dt>Expected</dt>
        <dd>{visible(finding.expected)}</dd>
        <dt>Found</dt>
        <dd>{visible(finding.found)}</dd>
        {findings.length > 1 && (
          <>
            <dt>In</dt>
            <dd>
              layer {finding.layer}, {finding === worst ? "the worst" : "one"} of{" "}
              {count(findings.length, "layer")}
            </dd>
          </>
        )}
        {chosen?.position_mm && (
          <>
            <dt>At</dt>
            <dd>{chosen.position_mm.map((mm, axis) => `${"XYZ"[axis]} ${number(mm, 2)}`).join(", ")}</dd>
          </>
        )}
        <dt>Class</dt>
        <dd>
          <code>{finding.class}</code>
          {!finding.rule && `, score ${finding.score.toFixed(2)}`}
        </dd>
      </dl>
      {finding.shapes?.map((shape) => shape.picture && <Picture key={shape.picture} shape={shape} />)}
      {chosen && findings.length > 1 && (
        <p class="layers">
          {nearest(findings, chosen).map((other) => (
            <button
              key={other.layer}
              type="button"
              class={other === chosen ? "button primary" : "button"}
              aria-label={`Layer ${other.layer}`}
              aria-pressed={other === chosen}
              title={visible(other.found)}
              onClick={() => onChoose(other)}
            >
              {other.layer}
            </button>
          ))}
        </p>
      )}
      {chosen &&
        [...broken].map(
          (rule) =>
            rule && (
              <p class="rule" key={rule}>
                Rule <code>{rule}</code>. {rules[rule]}
              </p>
            ),
        )}
    </li>
  );
}

function Picture({ shape }: { shape: Shape }) {
  const likeness = shape.rule === "watchlist" ? "Matches the watchlist's" : "Classed as";
  return (
    <figure class="shape">
      <img src={`data:image/png;base64,${shape.picture}`} alt="The part, seen along each of its own axes" />
      <figcaption class="muted">
        {likeness} <code>{visible(shape.name)}</code>, score {shape.score.toFixed(2)}
      </figcaption>
    </figure>
  );
}

function nearest(findings: Finding[], chosen: Finding): Finding[] {
  const first = Math.min(findings.indexOf(chosen) - LAYER_BUTTONS / 2, findings.length - LAYER_BUTTONS);
  return findings.slice(Math.max(0, first)).slice(0, LAYER_BUTTONS);
}
