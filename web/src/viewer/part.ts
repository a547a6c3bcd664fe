// Measures of the whole print.

import { max, median } from "d3-array";
import type { Layer } from "./data.ts";
import { type Box, union } from "./path.ts";

export interface Part {
  box: Box;
  height: number;
  /** Turns a flow into the cross-section of its line. */
  filamentArea: number;
  usualThickness: number;
}

export function boxOf({ bounds: [[left, front], [right, back]] }: Layer): Box {
  return { left, right, front, back };
}

export function measure(layers: Layer[]): Part {
  const usualThickness = Math.max(0.02, median(layers, (layer) => layer.thickness_mm) ?? 0);
  const usualFlow = median(layers, (layer) => layer.flow) ?? 0;
  // A file need not name its filament, but 2.85 mm read as 1.75 mm gives lines too narrow for any usual nozzle.
  const [thin, thick] = [1.75, 2.85].map((diameter) => (Math.PI / 4) * diameter ** 2);
  // The first layers can hold a purge line, far from the part.
  const abovePurge = layers.slice(layers.length > 4 ? 2 : 0);
  return {
    box: abovePurge.map(boxOf).reduce(union),
    height: max(layers, (layer) => layer.z_mm) ?? 0,
    filamentArea: (usualFlow * thin) / usualThickness < 0.2 ? thick : thin,
    usualThickness,
  };
}

/** How wide a flow spreads in a layer. A layer that sabotage lifts or sinks is drawn as if it were not. */
export function lineWidth(part: Part, layer: Layer, flow: number): number {
  const width = (layer.flow * part.filamentArea) / layer.thickness_mm;
  const thickness = width > 0.3 && width < 0.7 ? layer.thickness_mm : part.usualThickness;
  return Math.min(2, (flow * part.filamentArea) / thickness);
}
