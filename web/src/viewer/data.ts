// View data, as the crate `layerguard-view` writes it.

import type { Verdict } from "../shared/verdict.tsx";
import { decodePaths, type Path } from "./path.ts";

/** The first and the last, counted from 1. */
export type Lines = [number, number];
/** What most of a layer is printed under, then the least and the most that any of it is. */
export type Reading = [number, number, number];

export interface Finding {
  class: string;
  layer: number | null;
  lines: Lines;
  spans?: Lines[];
  score: number;
  severity: Verdict;
  expected: string;
  found: string;
  position_mm: [number, number, number] | null;
  rule?: string;
  offences?: { rule: string; line: number }[];
  shapes?: Shape[];
  excerpt: Lines[];
  causes: number[];
}

export interface Shape {
  rule: string;
  name: string;
  score: number;
  /** A PNG, in base64. */
  picture?: string;
}

export interface Layer {
  lines: Lines;
  z_mm: number;
  thickness_mm: number;
  bounds: [[number, number], [number, number]];
  flow: number;
  nozzle_c: Reading | null;
  bed_c: Reading | null;
  fan_percent: Reading;
  detail: "exact" | "simplified" | "omitted";
  is_cut: boolean;
  frame: number | null;
}

export interface Toolpath {
  layers: Layer[];
  overview: { frame: number; layers: number[] };
  tolerance_mm: number;
}

export interface Plate {
  number: number | null;
  verdict: Verdict;
  error: string | null;
  /** Gravest first. */
  findings: Finding[];
  rules: Record<string, string>;
  toolpath: Toolpath | null;
  code_frame: number | null;
}

const PATHS_KEPT = 24;

/** Unpacks frames only as they are wanted. */
export class ViewData {
  readonly #frames: Uint8Array[] = [];
  readonly #recent = new Map<number, Promise<Path>>();

  constructor(bytes: Uint8Array) {
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    for (let end = 0; end < bytes.length;) {
      const start = end + 4;
      end = start + view.getUint32(end, true);
      this.#frames.push(bytes.subarray(start, end));
    }
  }

  async plates(): Promise<Plate[]> {
    return (await this.#unpack(0).json()).plates;
  }

  async code(frame: number): Promise<Map<number, string>> {
    return new Map(await this.#unpack(frame).json());
  }

  async paths(frame: number): Promise<Path[]> {
    return decodePaths(new Uint8Array(await this.#unpack(frame).arrayBuffer()));
  }

  /** Undefined for a layer that was left out, or that does not exist. */
  async path(layer: Layer | undefined): Promise<Path | undefined> {
    const frame = layer?.frame;
    if (!frame) return undefined;
    const path = this.#recent.get(frame) ?? this.paths(frame).then(([path]) => path);
    this.#recent.set(frame, path);
    const [oldest] = this.#recent.keys();
    if (this.#recent.size > PATHS_KEPT) this.#recent.delete(oldest);
    return path;
  }

  #unpack(frame: number): Response {
    const packed = new Response(this.#frames[frame].slice()).body;
    return new Response(packed?.pipeThrough(new DecompressionStream("deflate")));
  }
}
