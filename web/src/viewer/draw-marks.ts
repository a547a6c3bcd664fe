// Paints over the 3D view what must show through the part: the current layer, the blamed moves and a label.

import { range } from "d3-array";
import type { m4 } from "twgl.js";
import { number } from "../shared/format.ts";
import { titleOf } from "../shared/titles.ts";
import { isProcess, placesOf } from "./blame.ts";
import { toPixels } from "./camera.ts";
import type { Finding, Layer, ViewData } from "./data.ts";
import type { Palette, Size } from "./hooks.ts";
import { centreOf, isPrinted, type Path } from "./path.ts";
import { callout, type Pen, ring, stroke } from "./pen.ts";
import type { Shown } from "./selection.ts";

/** X, Y and Z of each end of one move. */
type Stretch = [number, number, number, number, number, number];

/** More would be a blur. The gravest findings come first. */
const MAX_FINDINGS = 300;
const MAX_STRETCHES = 20_000;

export interface Blamed {
  /** The moves that are blamed for what they lay. */
  stretches: Stretch[];
  /** The layers that are blamed for what they are printed under. */
  layers: Set<number | null>;
}

export async function gatherBlame(data: ViewData, layers: Layer[], findings: Finding[]): Promise<Blamed> {
  const stretches: Stretch[] = [];
  for (const finding of findings.filter((finding) => !isProcess(finding)).slice(0, MAX_FINDINGS)) {
    const layer = finding.layer === null ? undefined : layers[finding.layer];
    const path = layer && stretches.length < MAX_STRETCHES && (await data.path(layer));
    if (!path) continue;
    for (const move of placesOf(finding, layer, path).flatMap(({ printed, dry }) => [...printed, ...dry])) {
      stretches.push(stretchOf(path, move));
    }
  }
  return { stretches, layers: new Set(findings.filter(isProcess).map(({ layer }) => layer)) };
}

function stretchOf({ x, y, z }: Path, move: number): Stretch {
  return [x[move - 1], y[move - 1], z[move], x[move], y[move], z[move]];
}

export function drawMarks(
  pen: Pen,
  size: Size,
  matrix: m4.Mat4,
  palette: Palette,
  shown: Shown,
  layer: Layer,
  blamed: Blamed,
): void {
  const at = (x: number, y: number, z: number) => toPixels(matrix, size, x, y, z);
  const shapeOf = (stretches: Stretch[]) => {
    const shape = new Path2D();
    for (const [fromX, fromY, fromZ, toX, toY, toZ] of stretches) {
      shape.moveTo(...at(fromX, fromY, fromZ));
      shape.lineTo(...at(toX, toY, toZ));
    }
    return shape;
  };

  const { path, chosen } = shown;
  if (path) {
    const printed = range(1, path.length).filter((move) => isPrinted(path.code[move]));
    const colour = blamed.layers.has(shown.layer) ? palette.blame : palette.accent;
    stroke(pen, shapeOf(printed.map((move) => stretchOf(path, move))), colour, 0.7);
  }
  const blame = shapeOf(blamed.stretches);
  const isSparse = blamed.stretches.length < 2000;
  if (isSparse) stroke(pen, blame, palette.glow, 6);
  stroke(pen, blame, palette.blame, isSparse ? 2 : 1);
  if (chosen) {
    const point = at(...centreOf(chosen.middle), layer.z_mm);
    const radius = isProcess(chosen.finding) ? 0 : 14;
    if (radius > 0) ring(pen, palette, ...point, radius);
    callout(pen, palette, size, point, radius, `${titleOf(chosen.finding)} · Z ${number(layer.z_mm, 2)}`);
  }
  drawAxes(pen, size, palette, at);
}

function drawAxes(
  pen: Pen,
  size: Size,
  palette: Palette,
  at: (x: number, y: number, z: number) => number[],
): void {
  const [cornerX, cornerY] = [32, size.height - 30];
  const [originX, originY] = at(0, 0, 0);
  const axes = [at(1, 0, 0), at(0, 1, 0), at(0, 0, 1)].map(([x, y]) => [x - originX, y - originY]);
  const unit = Math.hypot(...axes.map(([x]) => x));
  pen.font = `10px ${palette.font}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = palette.muted;
  for (const [axis, [x, y]] of axes.entries()) {
    stroke(pen, new Path2D(`M${cornerX} ${cornerY}l${(16 * x) / unit} ${(16 * y) / unit}`), palette.muted, 1);
    pen.fillText("XYZ"[axis], cornerX + (24 * x) / unit, cornerY + (24 * y) / unit);
  }
}
