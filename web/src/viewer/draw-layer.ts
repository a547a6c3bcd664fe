// Paints one layer, seen from above.

import { range, tickStep, ticks } from "d3-array";
import type { ZoomTransform } from "d3-zoom";
import { number, span } from "../shared/format.ts";
import { titleOf } from "../shared/titles.ts";
import type { Place } from "./blame.ts";
import type { Palette, Size } from "./hooks.ts";
import { type Box, centreOf, diagonalOf, flowOf, isPrinted, type Path, union } from "./path.ts";
import { callout, type Pen, ring, stroke } from "./pen.ts";

export interface Scene {
  path?: Path;
  below?: Path;
  places: Place[];
  chosen?: Place;
  showsTravel: boolean;
  /** From a flow to the width of its line, in millimetres. */
  widthOf: (flow: number) => number;
}

/** Lines are drawn a little narrow, so that each can be told from the next. */
const NARROWING = 0.78;
/** Flows this many codes apart share a width, so that a wall is one stroke and not thousands. */
const CODES_PER_WIDTH = 4;
/** A larger fault is plain without one. */
const MAX_RING_PX = 40;
const MAX_CHOSEN_RING_PX = 100;

/** The zoom takes (x, -y) in millimetres to pixels. */
export function drawLayer(pen: Pen, size: Size, zoom: ZoomTransform, palette: Palette, scene: Scene): void {
  const { path, below, places, chosen } = scene;
  const shapeOf = (of: Path, moves: number[]) => trace(of, moves, size, zoom);
  const pixels = (code: number) => Math.max(0.9, scene.widthOf(flowOf(code)) * NARROWING * zoom.k);
  const strokeByFlow = (of: Path, moves: number[], colour: string, extraWidth = 0) => {
    for (const [step, alike] of Map.groupBy(moves, (move) => Math.ceil(of.code[move] / CODES_PER_WIDTH))) {
      stroke(pen, shapeOf(of, alike), colour, pixels((step - 0.4) * CODES_PER_WIDTH) + extraWidth);
    }
  };

  pen.fillStyle = palette.surface;
  pen.fillRect(0, 0, size.width, size.height);
  drawGrid(pen, size, zoom, palette);
  if (below) strokeByFlow(below, movesOf(below, true), palette.ghost);
  if (path) {
    const dry = shapeOf(
      path,
      places.flatMap((place) => place.dry),
    );
    const blamed = places.flatMap((place) => place.printed);
    const isBlamed = new Set(blamed);
    const innocent = movesOf(path, true).filter((move) => !isBlamed.has(move));
    const glowWidth = Math.max(6, 0.45 * zoom.k);
    stroke(pen, dry, palette.glow, glowWidth);
    // The glow tells blamed lines from others where colour does not.
    if (innocent.length > 0) strokeByFlow(path, blamed, palette.glow, glowWidth);
    strokeByFlow(path, innocent, palette.line);
    if (scene.showsTravel) stroke(pen, shapeOf(path, movesOf(path, false)), palette.muted, 1, [2, 3]);
    strokeByFlow(path, blamed, palette.blame);
    stroke(pen, dry, palette.blame, 2, [5, 3]);
  }
  const rings = ringsAround(places, chosen, zoom);
  for (const { box } of rings) ring(pen, palette, ...centreInPixels(box, zoom), ringRadius(box, zoom));
  drawRulers(pen, size, zoom, palette);
  if (chosen) {
    const box = rings.find((ring) => ring.places.includes(chosen))?.box;
    const point = centreInPixels(box ?? chosen.middle, zoom);
    callout(pen, palette, size, point, box ? ringRadius(box, zoom) : 3, labelOf(chosen));
  }
}

function movesOf(path: Path, printed: boolean): number[] {
  return range(1, path.length).filter((move) => isPrinted(path.code[move]) === printed);
}

/** Leaves out the moves that lie off the canvas, which is most of them when zoomed in. */
function trace(path: Path, moves: number[], { width, height }: Size, zoom: ZoomTransform): Path2D {
  const shape = new Path2D();
  const margin = zoom.k + 8;
  let lastDrawn = -1;
  for (const move of moves) {
    const fromX = zoom.applyX(path.x[move - 1]);
    const fromY = zoom.applyY(-path.y[move - 1]);
    const toX = zoom.applyX(path.x[move]);
    const toY = zoom.applyY(-path.y[move]);
    if (Math.max(fromX, toX) < -margin || Math.min(fromX, toX) > width + margin) continue;
    if (Math.max(fromY, toY) < -margin || Math.min(fromY, toY) > height + margin) continue;
    if (lastDrawn !== move - 1) shape.moveTo(fromX, fromY);
    shape.lineTo(toX, toY);
    lastDrawn = move;
  }
  return shape;
}

function centreInPixels(box: Box, zoom: ZoomTransform): [number, number] {
  const [x, y] = centreOf(box);
  return zoom.apply([x, -y]);
}

function ringRadius(box: Box, zoom: ZoomTransform): number {
  return (diagonalOf(box) * zoom.k) / 2 + 12;
}

/** A ring keeps a small fault in sight at any zoom. Places whose rings would cross share one. */
function ringsAround(
  places: Place[],
  chosen: Place | undefined,
  zoom: ZoomTransform,
): { box: Box; places: Place[] }[] {
  const rings: { box: Box; places: Place[] }[] = [];
  for (const place of places.filter(({ box }) => ringRadius(box, zoom) <= MAX_CHOSEN_RING_PX)) {
    const [x, y] = centreInPixels(place.box, zoom);
    const crossed = rings.find(({ box }) => {
      const [otherX, otherY] = centreInPixels(box, zoom);
      return Math.hypot(x - otherX, y - otherY) < ringRadius(box, zoom) + ringRadius(place.box, zoom);
    });
    if (crossed) {
      crossed.box = union(crossed.box, place.box);
      crossed.places.push(place);
    } else {
      rings.push({ box: place.box, places: [place] });
    }
  }
  return rings.filter(({ box, places }) => {
    const isChosen = places.some((place) => place === chosen);
    return ringRadius(box, zoom) <= (isChosen ? MAX_CHOSEN_RING_PX : MAX_RING_PX);
  });
}

function labelOf({ finding, lines, printed, dryLength }: Place): string {
  const isMissing = finding.class === "cavity" || finding.class === "filament_state";
  const what =
    isMissing && printed.length === 0 && dryLength > 0
      ? `${number(dryLength, 1)} mm with no filament`
      : titleOf(finding);
  return `${what} · ${span("line", ...lines)}`;
}

function gridLines({ width, height }: Size, zoom: ZoomTransform): { xs: number[]; ys: number[] } {
  const step = tickStep(0, 70 / zoom.k, 1);
  const across = (from: number, to: number) => ticks(from, to, (to - from) / step);
  return {
    xs: across(zoom.invertX(0), zoom.invertX(width)),
    ys: across(-zoom.invertY(height), -zoom.invertY(0)),
  };
}

function drawGrid(pen: Pen, size: Size, zoom: ZoomTransform, palette: Palette): void {
  const { xs, ys } = gridLines(size, zoom);
  pen.fillStyle = palette.grid;
  for (const x of xs) pen.fillRect(Math.round(zoom.applyX(x)), 0, 1, size.height);
  for (const y of ys) pen.fillRect(0, Math.round(zoom.applyY(-y)), size.width, 1);
}

/** The printer's own coordinates, along the bottom and the left. */
function drawRulers(pen: Pen, size: Size, zoom: ZoomTransform, palette: Palette): void {
  const [left, bottom] = [34, size.height - 18];
  const { xs, ys } = gridLines(size, zoom);
  pen.fillStyle = palette.surface;
  pen.fillRect(0, 0, left, size.height);
  pen.fillRect(0, bottom, size.width, size.height);
  pen.fillStyle = palette.muted;
  pen.font = `10px ${palette.font}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillText("mm", left / 2, bottom + 9);
  for (const x of xs.filter((x) => zoom.applyX(x) > left + 12)) {
    pen.fillText(number(x, 2), zoom.applyX(x), bottom + 9);
  }
  for (const y of ys.filter((y) => zoom.applyY(-y) < bottom - 6)) {
    pen.fillText(number(y, 2), left / 2, zoom.applyY(-y));
  }
}
