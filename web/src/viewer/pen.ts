// Drawing that the layer view and the 3D view share.

import type { Palette, Size } from "./hooks.ts";

export type Pen = CanvasRenderingContext2D;

/** Gives a canvas one pixel for each of the screen's. */
export function fitPixels(canvas: HTMLCanvasElement, size: Size): void {
  const [width, height] = [size.width, size.height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}

/** Clears the canvas. The pen draws in CSS pixels. */
export function penFor(canvas: HTMLCanvasElement, size: Size): Pen {
  fitPixels(canvas, size);
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

export function stroke(pen: Pen, shape: Path2D, colour: string, width: number, dashes: number[] = []): void {
  // Round ends are slow to draw, and do not show on a thin line.
  const isRound = width > 3 && dashes.length === 0;
  pen.lineCap = isRound ? "round" : "butt";
  pen.lineJoin = isRound ? "round" : "bevel";
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke(shape);
}

export function ring(pen: Pen, palette: Palette, x: number, y: number, radius: number): void {
  const circle = new Path2D();
  circle.arc(x, y, radius, 0, 2 * Math.PI);
  stroke(pen, circle, palette.surface, 5);
  stroke(pen, circle, palette.blame, 2);
}

/** A label on a stalk that starts `clearance` from the point. */
export function callout(
  pen: Pen,
  palette: Palette,
  size: Size,
  [x, y]: number[],
  clearance: number,
  text: string,
): void {
  const [stalkLength, height, margin] = [22, 24, 6];
  if (x < 0 || x > size.width || y < 0 || y > size.height) return;
  pen.font = `600 12px ${palette.font}`;
  const width = pen.measureText(text).width + 16;
  const side = y - clearance - stalkLength - height > margin ? -1 : 1;
  const middle = y + side * (clearance + stalkLength + height / 2);
  const left = Math.max(margin, Math.min(x - width / 2, size.width - width - margin));
  const stalk = new Path2D(`M${x} ${y + side * clearance}V${middle}`);
  stroke(pen, stalk, palette.surface, 4);
  stroke(pen, stalk, palette.text, 1.5);
  pen.fillStyle = palette.text;
  pen.beginPath();
  pen.roundRect(left, middle - height / 2, width, height, 6);
  pen.fill();
  pen.fillStyle = palette.surface;
  pen.textAlign = "left";
  pen.textBaseline = "middle";
  pen.fillText(text, left + 8, middle + 0.5);
}
