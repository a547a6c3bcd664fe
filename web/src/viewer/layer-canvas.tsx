// The picture of one layer, with zoom and pan.

import { least, range } from "d3-array";
import { select } from "d3-selection";
import {
  zoom as createZoom,
  type D3ZoomEvent,
  type ZoomTransform,
  zoomIdentity,
  zoomTransform,
} from "d3-zoom";
import { Maximize, ZoomIn, ZoomOut } from "lucide-preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { number } from "../shared/format.ts";
import { drawLayer, type Scene } from "./draw-layer.ts";
import { onKeys, type Size, usePalette, useSize } from "./hooks.ts";
import { IconButton } from "./icon-button.tsx";
import { type Box, centreOf, distanceTo, flowOf, isPrinted } from "./path.ts";
import { penFor } from "./pen.ts";

interface Props {
  scene: Scene;
  label: string;
  caveat?: string;
  /** The view goes here whenever this is a new object. */
  target: Box;
  onFit: () => void;
  keys: Record<string, () => void>;
}

const PIXELS_PER_MM: [number, number] = [0.02, 400];
const ZOOM_STEP = 1.5;
const PAN_PX = 60;
const REACH_PX = 8;

export function LayerCanvas({ scene, label, caveat, target, onFit, keys }: Props) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const framed = useRef<{ target: Box; zoom: ZoomTransform } | null>(null);
  const size = useSize(canvas);
  const palette = usePalette();
  const [zoom, setZoom] = useState(zoomIdentity);
  const [readout, setReadout] = useState("");
  const behaviour = useMemo(
    () =>
      createZoom<HTMLCanvasElement, unknown>()
        .scaleExtent(PIXELS_PER_MM)
        .duration(0)
        .on("zoom", (event: D3ZoomEvent<HTMLCanvasElement, unknown>) => setZoom(event.transform)),
    [],
  );
  const surface = () => select(canvas.current as HTMLCanvasElement);

  useLayoutEffect(() => void surface().call(behaviour), [behaviour]);
  useLayoutEffect(() => {
    const isMoved =
      framed.current?.target === target && framed.current.zoom !== zoomTransform(canvas.current as Element);
    // A change of size must not undo the user's own zoom.
    if (size.width === 0 || isMoved) return;
    framed.current = { target, zoom: framing(target, size) };
    surface().call(behaviour.transform, framed.current.zoom);
  }, [behaviour, target, size]);
  useLayoutEffect(() => {
    const element = canvas.current;
    // A zoom that is about to be replaced is not worth a picture.
    if (!element || zoom === zoomIdentity || zoom !== zoomTransform(element)) return;
    drawLayer(penFor(element, size), size, zoom, palette, scene);
    if (performance.getEntriesByName("first-picture").length === 0) performance.mark("first-picture");
  }, [size, zoom, palette, scene]);

  const scale = (factor: number) => () => surface().call(behaviour.scaleBy, factor);
  const pan = (x: number, y: number) => () =>
    surface().call(behaviour.translateBy, (x * PAN_PX) / zoom.k, (y * PAN_PX) / zoom.k);
  const describe = ({ offsetX, offsetY }: PointerEvent) =>
    setReadout(describePoint(scene, zoom.invertX(offsetX), -zoom.invertY(offsetY), REACH_PX / zoom.k));

  return (
    <div class="stage">
      <canvas
        ref={canvas}
        tabIndex={0}
        aria-label={`${label}. Arrow keys pan, plus and minus zoom, Page Up and Page Down change layer.`}
        onPointerMove={describe}
        onPointerLeave={() => setReadout("")}
        onKeyDown={onKeys({
          ...keys,
          "+": scale(ZOOM_STEP),
          "=": scale(ZOOM_STEP),
          "-": scale(1 / ZOOM_STEP),
          "0": onFit,
          ArrowLeft: pan(1, 0),
          ArrowRight: pan(-1, 0),
          ArrowUp: pan(0, 1),
          ArrowDown: pan(0, -1),
        })}
      />
      <div class="stage-tools">
        <IconButton label="Zoom in" Icon={ZoomIn} onClick={scale(ZOOM_STEP)} />
        <IconButton label="Zoom out" Icon={ZoomOut} onClick={scale(1 / ZOOM_STEP)} />
        <IconButton label="Show the whole layer" Icon={Maximize} onClick={onFit} />
      </div>
      {caveat && <p class="caveat">{caveat}</p>}
      {readout && <p class="readout">{readout}</p>}
    </div>
  );
}

function framing(box: Box, { width, height }: Size) {
  const margin = 1.2;
  const [x, y] = centreOf(box);
  const fitting = Math.min(width / (box.right - box.left + 1), height / (box.back - box.front + 1)) / margin;
  return zoomIdentity
    .translate(width / 2 + 12, height / 2 - 6)
    .scale(fitting)
    .translate(-x, y);
}

function describePoint({ path, places, showsTravel }: Scene, x: number, y: number, reach: number): string {
  const point = `X ${x.toFixed(1)}  Y ${y.toFixed(1)}`;
  if (!path) return point;
  const isDrawn = (move: number) =>
    showsTravel || isPrinted(path.code[move]) || places.some(({ dry }) => dry.includes(move));
  const near = range(1, path.length).filter((move) => distanceTo(path, move, x, y) <= reach && isDrawn(move));
  const move = least(near, (move) => distanceTo(path, move, x, y));
  if (move === undefined) return point;
  const code = path.code[move];
  const lays = isPrinted(code) ? `flow ${number(1000 * flowOf(code))} mm/m` : "lays nothing";
  return `${point} · line ${path.line[move]} · ${lays}`;
}
