// Draws the part with WebGL: solid up to one layer, and as glass above it.

import { sum } from "d3-array";
import {
  createBufferInfoFromArrays,
  createProgramInfo,
  type m4,
  setBuffersAndAttributes,
  setUniforms,
} from "twgl.js";
import type { Layer, Toolpath } from "./data.ts";
import type { Palette } from "./hooks.ts";
import { lineWidth, type Part } from "./part.ts";
import { isPrinted, lengthOf, type Path } from "./path.ts";

const VERTEX_SHADER = `#version 300 es
uniform mat4 matrix;
uniform vec2 light, toViewer;
uniform vec3 plain, blame;
uniform float opacity;
in vec3 position;
// The line's sideways direction; for a wall, half the line's width; and whether the line is blamed.
in vec4 look;
flat out vec4 colour;
void main() {
  float facing = abs(dot(look.xy, light));
  float shade = look.z > 0.0 ? 0.55 + 0.35 * facing : 0.97 + 0.03 * facing;
  float alpha = min(1.0, opacity * (1.0 + look.w));
  colour = vec4(mix(plain, blame, look.w) * shade, 1.0) * alpha;
  // One wall serves for both of a line's sides, by standing on the nearer.
  vec2 shift = look.xy * look.z * sign(dot(look.xy, toViewer));
  gl_Position = matrix * vec4(position.xy + shift, position.z, 1.0);
}`;
const FRAGMENT_SHADER = `#version 300 es
precision mediump float;
flat in vec4 colour;
out vec4 pixel;
void main() { pixel = colour; }`;
/** What can be turned smoothly when the processor does the drawing. */
const DRAFT_MOVES = 5000;
const GLASS_OPACITY = 0.3;

export interface SolidView {
  matrix: m4.Mat4;
  yaw: number;
  layer: number;
  palette: Palette;
  isTurning: boolean;
}

/** `paths` are the overview's. Undefined if the browser has no WebGL 2. */
export function createSolid(
  canvas: HTMLCanvasElement,
  toolpath: Toolpath,
  paths: Path[],
  part: Part,
  blamedLayers: Set<number | null>,
) {
  const gl = canvas.getContext("webgl2", { preserveDrawingBuffer: true });
  const program = gl && createProgramInfo(gl, [VERTEX_SHADER, FRAGMENT_SHADER]);
  if (!gl || !program) return undefined;
  const upload = (stride: number) => {
    const slices = paths
      .map((path, place) => ({ path, layer: toolpath.overview.layers[place] }))
      .filter((_, place) => place % stride === 0 || place === paths.length - 1);
    const { position, look, indices, ends } = buildMesh(toolpath.layers, slices, part, blamedLayers);
    const arrays = {
      position: { data: position, numComponents: 3 },
      look: { data: look, numComponents: 4 },
      indices,
    };
    return { slices, ends, buffers: createBufferInfoFromArrays(gl, arrays) };
  };
  const fine = upload(1);
  const draft = hasGpu(gl) ? fine : upload(1 + Math.floor(sum(paths, (path) => path.length) / DRAFT_MOVES));
  gl.useProgram(program.program);
  gl.enable(gl.DEPTH_TEST);
  const triangles = (from: number, to: number) =>
    gl.drawElements(gl.TRIANGLES, to - from, gl.UNSIGNED_INT, 4 * from);

  return {
    isQuick: draft === fine,
    draw({ matrix, yaw, layer, palette, isTurning }: SolidView) {
      const { slices, ends, buffers } = isTurning ? draft : fine;
      const cut = ends[slices.findLastIndex((slice) => slice.layer <= layer)];
      setBuffersAndAttributes(gl, program, buffers);
      gl.viewport(0, 0, canvas.width, canvas.height);
      gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
      const light = [Math.sin(yaw + 0.6), Math.cos(yaw + 0.6)];
      setUniforms(program, {
        matrix,
        light,
        toViewer: [-Math.sin(yaw), -Math.cos(yaw)],
        plain: channels(palette.solid),
        blame: channels(palette.blame),
        opacity: 1,
      });
      gl.disable(gl.BLEND);
      gl.depthFunc(gl.LESS);
      triangles(0, cut);
      // Depth first, so that only the nearest face of the glass tints what lies behind it.
      gl.colorMask(false, false, false, false);
      triangles(cut, ends[ends.length - 1]);
      gl.colorMask(true, true, true, true);
      gl.depthFunc(gl.EQUAL);
      gl.enable(gl.BLEND);
      gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
      setUniforms(program, { opacity: GLASS_OPACITY });
      triangles(cut, ends[ends.length - 1]);
    },
    /** A browser allows only a few contexts at a time. */
    release: () => gl.getExtension("WEBGL_lose_context")?.loseContext(),
  };
}

function hasGpu(gl: WebGL2RenderingContext): boolean {
  const renderer = gl.getParameter(
    gl.getExtension("WEBGL_debug_renderer_info")?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER,
  );
  return !/SwiftShader|llvmpipe|Basic Render/i.test(renderer);
}

function channels(colour: string): number[] {
  return (colour.match(/[\d.]+/g) ?? []).slice(0, 3).map((channel) => Number(channel) / 255);
}

/** Each printed line is a wall that reaches down to the last layer drawn, and a strip on top of it. */
function buildMesh(
  layers: Layer[],
  slices: { path: Path; layer: number }[],
  part: Part,
  blamedLayers: Set<number | null>,
) {
  const quads = 2 * sum(slices, ({ path }) => path.length);
  const [position, look] = [new Float32Array(12 * quads), new Float32Array(16 * quads)];
  const indices = new Uint32Array(6 * quads);
  let quad = 0;
  const addQuad = (corners: number[], looks: number[]) => {
    const first = 4 * quad;
    position.set(corners, 3 * first);
    for (let corner = first; corner < first + 4; corner++) look.set(looks, 4 * corner);
    indices.set([first, first + 1, first + 2, first + 2, first + 1, first + 3], 6 * quad++);
  };

  const ends = slices.map(({ path, layer: last }, place) => {
    const layer = layers[last];
    const first = (slices[place - 1]?.layer ?? -1) + 1;
    const standsFor = layers.slice(first, last + 1);
    const depth = Math.min(
      layer.z_mm,
      sum(standsFor, ({ thickness_mm }) => Math.min(thickness_mm, 3 * part.usualThickness)),
    );
    const isBlamed = Number(standsFor.some((_, offset) => blamedLayers.has(first + offset)));
    const halfWidth = 0.6 * lineWidth(part, layer, layer.flow);
    for (let move = 1; move < path.length; move++) {
      const length = lengthOf(path, move);
      if (!isPrinted(path.code[move]) || length === 0) continue;
      const [fromX, fromY, toX, toY, z] = [
        path.x[move - 1],
        path.y[move - 1],
        path.x[move],
        path.y[move],
        path.z[move],
      ];
      const [sideX, sideY] = [(fromY - toY) / length, (toX - fromX) / length];
      const [x, y] = [sideX * halfWidth, sideY * halfWidth];
      addQuad(
        [fromX, fromY, z, toX, toY, z, fromX, fromY, z - depth, toX, toY, z - depth],
        [sideX, sideY, halfWidth, isBlamed],
      );
      addQuad(
        [fromX + x, fromY + y, z, toX + x, toY + y, z, fromX - x, fromY - y, z, toX - x, toY - y, z],
        [sideX, sideY, 0, isBlamed],
      );
    }
    return 6 * quad;
  });
  return { position, look, indices, ends };
}
