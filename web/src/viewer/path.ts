// Reads what `pipelines/view/src/path.rs` writes.

/** Move `i` runs from point `i - 1` to point `i`. */
export interface Path {
  length: number;
  x: Float64Array;
  y: Float64Array;
  z: Float64Array;
  line: Float64Array;
  code: Float64Array;
}

/** In millimetres. */
export interface Box {
  left: number;
  right: number;
  front: number;
  back: number;
}

const THINNEST = 2;
const THINNEST_FLOW = 0.001;
const CODES_PER_DOUBLING = 24;

export function isPrinted(code: number): boolean {
  return code >= THINNEST;
}

/** The filament that a printing move lays for each millimetre. */
export function flowOf(code: number): number {
  return THINNEST_FLOW * 2 ** ((code - THINNEST) / CODES_PER_DOUBLING);
}

export function decodePaths(bytes: Uint8Array): Path[] {
  let at = 0;
  const column = (length: number, stepsPerUnit = 1) => {
    const values = new Float64Array(length);
    for (let place = 0, total = 0; place < length; place++) {
      // Line numbers can pass 32 bits, so no shifts.
      let zigzag = 0;
      for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
        byte = bytes[at++];
        zigzag += (byte & 0x7f) * weight;
      }
      total += zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
      values[place] = total / stepsPerUnit;
    }
    return values;
  };
  const paths: Path[] = [];
  while (at < bytes.length) {
    const [length] = column(1);
    const [x, y, z, line, code] = [100, 100, 1000, 1, 1].map((steps) => column(length, steps));
    paths.push({ length, x, y, z, line, code });
  }
  return paths;
}

export function lengthOf({ x, y }: Path, move: number): number {
  return Math.hypot(x[move] - x[move - 1], y[move] - y[move - 1]);
}

export function boxAt(x: number, y: number): Box {
  return { left: x, right: x, front: y, back: y };
}

export function union(a: Box, b: Box): Box {
  return {
    left: Math.min(a.left, b.left),
    right: Math.max(a.right, b.right),
    front: Math.min(a.front, b.front),
    back: Math.max(a.back, b.back),
  };
}

export function centreOf(box: Box): [number, number] {
  return [(box.left + box.right) / 2, (box.front + box.back) / 2];
}

export function diagonalOf(box: Box): number {
  return Math.hypot(box.right - box.left, box.back - box.front);
}

/** From a point to a move, seen from above. */
export function distanceTo({ x, y }: Path, move: number, pointX: number, pointY: number): number {
  const [alongX, alongY] = [x[move] - x[move - 1], y[move] - y[move - 1]];
  const [offX, offY] = [pointX - x[move - 1], pointY - y[move - 1]];
  const share = Math.min(1, Math.max(0, (offX * alongX + offY * alongY) / (alongX ** 2 + alongY ** 2 || 1)));
  return Math.hypot(offX - share * alongX, offY - share * alongY);
}
