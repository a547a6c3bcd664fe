// What a finding blames, as lines and as moves.

import { bisectLeft, bisectRight, leastIndex, min, range, sum } from "d3-array";
import { span } from "../shared/format.ts";
import type { Finding, Layer, Lines } from "./data.ts";
import { type Box, boxAt, distanceTo, isPrinted, lengthOf, type Path, union } from "./path.ts";

const PROCESS_CLASSES = ["nozzle_temp", "bed_temp", "fan_speed", "z_profile"];

/** Whether it is about what a layer is printed under, rather than about a place in it. */
export function isProcess(finding: Finding): boolean {
  return PROCESS_CLASSES.includes(finding.class);
}

export function blamedLines({ spans, offences = [], lines }: Finding): Lines[] {
  const offending = [...new Set(offences.map(({ line }) => line))].sort((a, b) => a - b);
  return spans ?? (offending.length > 1 ? offending.map((line) => [line, line]) : [lines]);
}

/** One stretch of blamed lines, in its layer. */
export interface Place {
  finding: Finding;
  lines: Lines;
  /** Blamed moves that lay filament, and those that should and do not. */
  printed: number[];
  dry: number[];
  dryLength: number;
  /** Around the moves. Lines that make none have the point where the nozzle then stands. */
  box: Box;
  /** Around the middle move, for a label to point at. */
  middle: Box;
}

/** Only those that the page holds: a layer that was thinned has none, and one that was cut may lack some. */
export function placesOf(finding: Finding, layer: Layer, path: Path): Place[] {
  const isHeld = ([first, last]: Lines) =>
    layer.detail === "exact" &&
    (!layer.is_cut || (last >= path.line[0] && first <= path.line[path.length - 1]));
  const blamesTravel = !isProcess(finding) && finding.class !== "filament_speed";
  const pointAt = (point: number) => boxAt(path.x[point], path.y[point]);
  return blamedLines(finding)
    .filter(isHeld)
    .map((lines) => {
      const first = bisectLeft(path.line, lines[0], 1);
      const moves = range(first, bisectRight(path.line, lines[1], 1));
      const printed = moves.filter((move) => isPrinted(path.code[move]));
      const dry = blamesTravel ? moves.filter((move) => !isPrinted(path.code[move])) : [];
      const ends = [...printed, ...dry].map((move) => union(pointAt(move - 1), pointAt(move)));
      const box = ends.reduce(union, ends[0] ?? pointAt(first - 1));
      const dryLength = sum(dry, (move) => lengthOf(path, move));
      return {
        finding,
        lines,
        printed,
        dry,
        dryLength,
        box,
        middle: ends[Math.floor(ends.length / 2)] ?? box,
      };
    });
}

/** The one that the finding's position names. */
export function worstPlace(places: Place[], path: Path): number {
  const position = places[0]?.finding.position_mm;
  if (!position) return 0;
  const distance = ({ printed, dry }: Place) =>
    min([...printed, ...dry], (move) => distanceTo(path, move, position[0], position[1])) ?? Infinity;
  return leastIndex(places, distance) ?? 0;
}

/** Findings of one kind on consecutive layers, which are listed as one. */
export interface Run {
  worst: Finding;
  /** In order of layer. */
  findings: Finding[];
}

/** Takes and gives the gravest first. */
export function runsOf(findings: Finding[]): Run[] {
  const key = (finding: Finding, layer: number | null) => `${finding.class} ${finding.rule} ${layer}`;
  const unlisted = new Map(findings.map((finding) => [key(finding, finding.layer), finding]));
  const take = (finding: Finding, layer: number | null) => {
    const taken = unlisted.get(key(finding, layer));
    unlisted.delete(key(finding, layer));
    return taken;
  };
  const neighbours = (finding: Finding, step: number) => {
    const found: Finding[] = [];
    for (let next: Finding | undefined = finding; next && next.layer !== null;) {
      next = take(finding, next.layer + step);
      if (next) found.push(next);
    }
    return found;
  };
  return findings.flatMap((worst) => {
    if (!take(worst, worst.layer)) return [];
    return { worst, findings: [...neighbours(worst, -1).reverse(), worst, ...neighbours(worst, 1)] };
  });
}

export function whereIs(first: Finding, last = first): string {
  const lines = span("line", first.lines[0], last.lines[1]);
  if (first.layer === null || last.layer === null) return `outside any layer, ${lines}`;
  return `${span("layer", first.layer, last.layer)}, ${lines}`;
}
