// The 3D view's camera, which is orthographic and circles the part.

import { m4 } from "twgl.js";
import type { Size } from "./hooks.ts";
import { type Box, centreOf, diagonalOf } from "./path.ts";

export interface Camera {
  /** In radians: about the vertical, and down from the horizon. */
  yaw: number;
  pitch: number;
  zoom: number;
  /** In pixels. */
  pan: [number, number];
}

export const HOME: Camera = { yaw: -0.5, pitch: 0.55, zoom: 1, pan: [0, 0] };

export function turned(camera: Camera, yaw: number, pitch: number): Camera {
  const quarter = Math.PI / 2;
  return {
    ...camera,
    yaw: camera.yaw + yaw,
    pitch: Math.max(-quarter, Math.min(quarter, camera.pitch + pitch)),
  };
}

export function zoomed(camera: Camera, factor: number): Camera {
  const zoom = Math.max(0.3, Math.min(40, camera.zoom * factor));
  const [x, y] = camera.pan.map((pixels) => (pixels * zoom) / camera.zoom);
  return { ...camera, zoom, pan: [x, y] };
}

export function panned(camera: Camera, x: number, y: number): Camera {
  return { ...camera, pan: [camera.pan[0] + x, camera.pan[1] + y] };
}

/** From millimetres to WebGL's clip space. At home, the part just fits whichever way it is turned. */
export function matrixOf({ yaw, pitch, zoom, pan }: Camera, box: Box, height: number, size: Size): m4.Mat4 {
  const across = diagonalOf(box) + 1;
  const tall = across * Math.sin(HOME.pitch) + height * Math.cos(HOME.pitch);
  const pixelsPerMm = 0.95 * zoom * Math.min(size.width / across, size.height / tall);
  const depth = 2 * (across + height) + 600;
  const [x, y] = centreOf(box);
  const matrix = m4.ortho(-size.width / 2, size.width / 2, -size.height / 2, size.height / 2, -depth, depth);
  m4.translate(matrix, [pan[0], -pan[1], 0], matrix);
  m4.scale(matrix, [pixelsPerMm, pixelsPerMm, 1], matrix);
  m4.rotateX(matrix, pitch - Math.PI / 2, matrix);
  m4.rotateZ(matrix, yaw, matrix);
  return m4.translate(matrix, [-x, -y, -height / 2], matrix);
}

export function toPixels(matrix: m4.Mat4, size: Size, x: number, y: number, z: number): [number, number] {
  const clip = (row: number) =>
    matrix[row] * x + matrix[4 + row] * y + matrix[8 + row] * z + matrix[12 + row];
  return [((1 + clip(0)) * size.width) / 2, ((1 - clip(1)) * size.height) / 2];
}
