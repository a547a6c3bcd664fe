// The 3D view, which shows where in the part the findings lie.

import { RotateCcw, ZoomIn, ZoomOut } from "lucide-preact";
import { useCallback, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { number } from "../shared/format.ts";
import { type Camera, HOME, matrixOf, panned, turned, zoomed } from "./camera.ts";
import type { Finding, Toolpath, ViewData } from "./data.ts";
import { drawMarks, gatherBlame } from "./draw-marks.ts";
import { onKeys, useLoaded, usePalette, useSize } from "./hooks.ts";
import { IconButton } from "./icon-button.tsx";
import type { Part } from "./part.ts";
import { fitPixels, penFor } from "./pen.ts";
import type { Shown } from "./selection.ts";
import { createSolid } from "./solid.ts";

interface Props {
  data: ViewData;
  toolpath: Toolpath;
  findings: Finding[];
  part: Part;
  shown: Shown;
}

/** With no GPU the part is slow to draw in full, so that waits until the layer and the camera are at rest. */
const REST_MS = 350;
const RADIANS_PER_PIXEL = 0.01;
const RADIANS_PER_KEY = 0.15;
const ZOOM_STEP = 1.3;

export function ModelPanel({ data, toolpath, findings, part, shown }: Props) {
  const solidCanvas = useRef<HTMLCanvasElement>(null);
  const marksCanvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(marksCanvas);
  const palette = usePalette();
  const [camera, setCamera] = useState(HOME);
  const [rested, setRested] = useState<{ layer: number; camera: Camera }>();
  const [isLost, setIsLost] = useState(false);
  const matrix = useMemo(() => matrixOf(camera, part.box, part.height, size), [camera, part, size]);

  useEffect(() => {
    const timer = setTimeout(() => setRested({ layer: shown.layer, camera }), REST_MS);
    return () => clearTimeout(timer);
  }, [shown.layer, camera]);

  // Nothing is unpacked until the layer view has had its turn.
  const hasRested = rested !== undefined;
  const model = useLoaded(
    useCallback(async () => {
      if (!hasRested) return undefined;
      const paths = await data.paths(toolpath.overview.frame);
      const blamed = await gatherBlame(data, toolpath.layers, findings);
      const canvas = solidCanvas.current;
      return { blamed, solid: canvas && createSolid(canvas, toolpath, paths, part, blamed.layers) };
    }, [hasRested, data, toolpath, findings, part]),
  );
  useEffect(() => () => model?.solid?.release(), [model]);

  const layer = model?.solid?.isQuick ? shown.layer : rested?.layer;
  const isTurning = camera !== rested?.camera;
  useLayoutEffect(() => {
    if (!model?.solid || !solidCanvas.current || layer === undefined) return;
    fitPixels(solidCanvas.current, size);
    model.solid.draw({ matrix, yaw: camera.yaw, layer, palette, isTurning });
  }, [model, matrix, camera.yaw, layer, palette, isTurning, size]);
  useLayoutEffect(() => {
    if (!model || !marksCanvas.current) return;
    drawMarks(
      penFor(marksCanvas.current, size),
      size,
      matrix,
      palette,
      shown,
      toolpath.layers[shown.layer],
      model.blamed,
    );
  }, [model, matrix, shown, toolpath, palette, size]);

  const turn = (yaw: number, pitch: number) => () =>
    setCamera((camera) => turned(camera, yaw * RADIANS_PER_KEY, pitch * RADIANS_PER_KEY));
  const zoom = (factor: number) => () => setCamera((camera) => zoomed(camera, factor));
  const drag = ({ buttons, shiftKey, movementX, movementY }: PointerEvent) => {
    if (buttons === 0) return;
    setCamera((camera) =>
      shiftKey || buttons !== 1
        ? panned(camera, movementX, movementY)
        : turned(camera, movementX * RADIANS_PER_PIXEL, movementY * RADIANS_PER_PIXEL),
    );
  };
  const { box, height } = part;
  const dimensions = [box.right - box.left, box.back - box.front, height].map((mm) => number(mm)).join(" × ");

  return (
    <section class="card model-panel" aria-label="3D view" aria-busy={!model}>
      <div class="card-head">
        <h2 class="grow">In the part</h2>
        <span class="muted">{dimensions} mm, simplified</span>
      </div>
      {model && (!model.solid || isLost) && (
        <p class="caveat">
          The part needs WebGL 2, which is not available. Only the layer and the blamed moves are drawn.
        </p>
      )}
      <div class="stage">
        <canvas ref={solidCanvas} {...{ onwebglcontextlost: () => setIsLost(true) }} />
        <canvas
          ref={marksCanvas}
          tabIndex={0}
          aria-label={`The part in 3D, cut at layer ${shown.layer}. Arrow keys turn it, plus and minus zoom.`}
          onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
          onPointerMove={drag}
          onWheel={(event) => {
            event.preventDefault();
            zoom(ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 100)))();
          }}
          onKeyDown={onKeys({
            ArrowLeft: turn(-1, 0),
            ArrowRight: turn(1, 0),
            ArrowUp: turn(0, -1),
            ArrowDown: turn(0, 1),
            "+": zoom(ZOOM_STEP),
            "=": zoom(ZOOM_STEP),
            "-": zoom(1 / ZOOM_STEP),
            "0": () => setCamera(HOME),
          })}
        />
        <div class="stage-tools">
          <IconButton label="Zoom in on the part" Icon={ZoomIn} onClick={zoom(ZOOM_STEP)} />
          <IconButton label="Zoom out from the part" Icon={ZoomOut} onClick={zoom(1 / ZOOM_STEP)} />
          <IconButton label="Reset the 3D view" Icon={RotateCcw} onClick={() => setCamera(HOME)} />
        </div>
      </div>
    </section>
  );
}
