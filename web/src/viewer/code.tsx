// The G-code lines around a finding.

import { range } from "d3-array";
import { useCallback, useLayoutEffect, useRef } from "preact/hooks";
import { count, span, visible } from "../shared/format.ts";
import { blamedLines, isProcess } from "./blame.ts";
import type { Finding, ViewData } from "./data.ts";
import { useLoaded } from "./hooks.ts";
import type { Shown } from "./selection.ts";

interface Props {
  data: ViewData;
  frame: number;
  finding: Finding;
  shown: Shown;
}

const LINES_ABOVE = 5;
const LINE_PX = 18;

export function Code({ data, frame, finding, shown }: Props) {
  const texts = useLoaded(useCallback(() => data.code(frame), [data, frame]));
  const listing = useRef<HTMLElement>(null);
  const blamed = blamedLines(finding);
  const causes = [...finding.causes, ...(finding.offences ?? []).map(({ line }) => line)];
  const place = shown.chosen?.finding === finding ? shown.chosen.lines[0] : undefined;
  const focus = (shown.isStepping ? place : (causes[0] ?? place)) ?? finding.lines[0];

  useLayoutEffect(() => {
    const row = texts && finding && listing.current?.querySelector<HTMLElement>(`[data-line="${focus}"]`);
    // Not `scrollIntoView`, which would move the whole page too.
    if (row) listing.current?.scrollTo({ top: row.offsetTop - LINES_ABOVE * LINE_PX });
  }, [texts, finding, focus]);

  const markOf = (line: number) => {
    if (causes.includes(line)) return "blamed";
    if (!blamed.some(([first, last]) => first <= line && line <= last)) return undefined;
    return isProcess(finding) ? "affected" : "blamed";
  };

  return (
    <section class="card code" aria-label="G-code">
      <div class="card-head">
        <h2 class="grow">G-code</h2>
        <span class="muted">
          {span("line", ...finding.lines)}
          {finding.causes.length === 1 && `, set on line ${finding.causes[0]}`}
        </span>
      </div>
      {finding.excerpt.length === 0 && (
        <p class="caveat">The page holds the lines of graver findings only. Open the file at line {focus}.</p>
      )}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section ref={listing} class="listing mono" tabIndex={0} aria-label="Lines around the finding">
        {texts &&
          finding.excerpt.map(([first, last], part) => (
            <div key={first}>
              {part > 0 && (
                <p class="skipped">{count(first - finding.excerpt[part - 1][1] - 1, "line")} not shown</p>
              )}
              {range(first, last + 1).map((line) => (
                <Row key={line} line={line} text={texts.get(line) ?? ""} mark={markOf(line)} />
              ))}
            </div>
          ))}
      </section>
    </section>
  );
}

const SIGNS = { blamed: "▶", affected: "│" };

function Row({ line, text, mark }: { line: number; text: string; mark?: keyof typeof SIGNS }) {
  const [command, comment] = visible(text).split(/(;.*)/s);
  return (
    <div class="line" data-line={line} data-mark={mark}>
      <span class="line-number">{line}</span>
      <span class="sign">
        {mark && (
          <span role="img" aria-label={mark}>
            {SIGNS[mark]}
          </span>
        )}
      </span>
      <code>
        {command}
        {comment && <span class="muted">{comment}</span>}
      </code>
    </div>
  );
}
