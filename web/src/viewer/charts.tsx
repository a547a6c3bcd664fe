// Temperature, fan, flow and thickness, plotted by layer.

import { extent, nice, range, ticks } from "d3-array";
import { useMemo, useRef, useState } from "preact/hooks";
import { number } from "../shared/format.ts";
import type { Finding, Layer, Reading } from "./data.ts";
import { onKeys, type Size, useSize } from "./hooks.ts";

interface Series {
  title: string;
  unit: string;
  decimals: number;
  /** The classes of finding that are marked on it. */
  classes: string[];
  read: (layer: Layer) => Reading | null;
  /** From the least and the most to the ends of the axis. */
  axis: (least: number, most: number) => [number, number];
}

const steady = (value: number): Reading => [value, value, value];
const aroundTemperatures: Series["axis"] = (least, most) => [Math.max(0, least - 5), most + 5];
const fromZero: Series["axis"] = (least, most) => [Math.min(0, least), Math.max(most * 1.05, 0.01)];

const SERIES: Series[] = [
  {
    title: "Nozzle temperature",
    unit: "°C",
    decimals: 0,
    classes: ["nozzle_temp"],
    read: (layer) => layer.nozzle_c,
    axis: aroundTemperatures,
  },
  {
    title: "Bed temperature",
    unit: "°C",
    decimals: 0,
    classes: ["bed_temp"],
    read: (layer) => layer.bed_c,
    axis: aroundTemperatures,
  },
  {
    title: "Fan",
    unit: "%",
    decimals: 0,
    classes: ["fan_speed"],
    read: (layer) => layer.fan_percent,
    axis: () => [0, 100],
  },
  {
    title: "Flow",
    unit: "mm/m",
    decimals: 1,
    classes: ["filament_speed", "filament_state", "cavity"],
    read: (layer) => steady(1000 * layer.flow),
    axis: fromZero,
  },
  {
    title: "Thickness",
    unit: "mm",
    decimals: 3,
    classes: ["z_profile"],
    read: (layer) => steady(layer.thickness_mm),
    axis: fromZero,
  },
];
const MARGIN = { left: 34, right: 10, top: 12, bottom: 18 };

interface Props {
  layers: Layer[];
  findings: Finding[];
  layer: number;
  onLayer: (layer: number) => void;
}

export function Charts(props: Props) {
  return (
    <section class="card charts" aria-label="By layer">
      <div class="card-head">
        <h2 class="grow">By layer</h2>
        <span class="muted">
          Flow is filament for each metre of line. A band is the range within a layer.
          {props.findings.length > 0 && " ▼ marks findings."}
        </span>
      </div>
      <div class="chart-row">
        {SERIES.map((series) => (
          <Chart key={series.title} series={series} {...props} />
        ))}
      </div>
    </section>
  );
}

function Chart({ series, layers, findings, layer, onLayer }: Props & { series: Series }) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const [pointed, setPointed] = useState<number>();
  const plot = useMemo(
    () => size.width > 0 && drawPlot(series, layers, findings, size),
    [series, layers, findings, size],
  );
  const last = layers.length - 1;
  const layerAt = ({ offsetX }: PointerEvent) => {
    const share = (offsetX - MARGIN.left) / (size.width - MARGIN.left - MARGIN.right);
    return Math.max(0, Math.min(last, Math.floor(share * layers.length)));
  };
  const cursor = (at: number) =>
    `M${xOf(at + 0.5, layers, size)} ${MARGIN.top}V${size.height - MARGIN.bottom}`;
  const valueAt = (at: number) => describe(series, series.read(layers[at]));
  const step = (by: number) => () => onLayer(layer + by);

  return (
    <div class="chart">
      <div class="chart-head">
        <h3>{series.title}</h3>
        <span>
          {pointed !== undefined && <span class="muted">#{pointed} </span>}
          {valueAt(pointed ?? layer)}
        </span>
      </div>
      <div
        ref={frame}
        class="plot"
        role="slider"
        tabIndex={0}
        aria-label={`${series.title} by layer`}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={layer}
        aria-valuetext={`Layer ${layer}: ${valueAt(layer)}`}
        onPointerDown={(event) => onLayer(layerAt(event))}
        onPointerMove={(event) => {
          setPointed(layerAt(event));
          if (event.buttons === 1) onLayer(layerAt(event));
        }}
        onPointerLeave={() => setPointed(undefined)}
        onKeyDown={onKeys({
          ArrowLeft: step(-1),
          ArrowDown: step(-1),
          ArrowRight: step(1),
          ArrowUp: step(1),
          Home: () => onLayer(0),
          End: () => onLayer(last),
        })}
      >
        {plot && (
          <svg viewBox={`0 0 ${size.width} ${size.height}`} aria-hidden="true">
            {plot}
            {pointed !== undefined && <path class="pointed" d={cursor(pointed)} />}
            <path class="cursor" d={cursor(layer)} />
          </svg>
        )}
      </div>
    </div>
  );
}

function describe({ unit, decimals }: Series, reading: Reading | null): string {
  if (!reading) return "not set";
  const [main, least, most] = reading.map((value) => number(value, decimals));
  return least === most ? `${main} ${unit}` : `${least}–${most} ${unit}`;
}

/** Layer `n` is drawn from `n` to `n + 1`. */
function xOf(layer: number, layers: Layer[], { width }: Size): number {
  return MARGIN.left + ((width - MARGIN.left - MARGIN.right) * layer) / layers.length;
}

function drawPlot(series: Series, layers: Layer[], findings: Finding[], size: Size) {
  const readings = layers.map(series.read);
  const [least, most] = extent(readings.flatMap((reading) => reading ?? []));
  const bottom = size.height - MARGIN.bottom;
  if (least === undefined) {
    return (
      <text class="unset" x="50%" y="50%" text-anchor="middle">
        Not set by this file's commands
      </text>
    );
  }
  const [low, high] = nice(...series.axis(least, most), 3);
  const x = (layer: number) => xOf(layer, layers, size);
  const y = (value: number) => bottom - ((bottom - MARGIN.top) * (value - low)) / (high - low);
  const flagged = new Set(
    findings.filter((finding) => series.classes.includes(finding.class)).map(({ layer }) => layer),
  );

  // Layers that share a pixel are drawn as their extremes, so that no spike is lost.
  const perColumn = Math.ceil(layers.length / size.width);
  let [line, band, shade, marks] = ["", "", "", ""];
  let [isJoined, lastMark] = [false, -Infinity];
  for (const first of range(0, layers.length, perColumn)) {
    const column = range(first, Math.min(first + perColumn, layers.length));
    const [left, right] = [x(first), x(first + column.length)];
    const present = column.map((layer) => readings[layer]).filter((reading) => reading !== null);
    const [lowest, highest] = extent(present.map(([main]) => main));
    const [floor = 0, ceiling = 0] = extent(present.flat());
    if (lowest !== undefined) line += `${isJoined ? "L" : "M"}${left} ${y(lowest)}V${y(highest)}H${right}`;
    isJoined = lowest !== undefined;
    if (floor < ceiling) band += `M${left} ${y(floor)}V${y(ceiling)}H${right}V${y(floor)}z`;
    if (!column.some((layer) => flagged.has(layer))) continue;
    shade += `M${left} ${MARGIN.top}V${bottom}H${Math.max(right, left + 2)}V${MARGIN.top}z`;
    if (left - lastMark < 9) continue;
    marks += `M${(left + right) / 2 - 4} 3h8l-4 7z`;
    lastMark = left;
  }

  return (
    <g>
      <path class="shade" d={shade} />
      {ticks(low, high, 3).map((value) => (
        <g key={value}>
          <path class="rule" d={`M${MARGIN.left} ${y(value)}H${x(layers.length)}`} />
          <text x={MARGIN.left - 5} y={y(value) + 3} text-anchor="end">
            {number(value, 3)}
          </text>
        </g>
      ))}
      {ticks(0, layers.length - 1, 4)
        .filter(Number.isInteger)
        .map((layer) => (
          <text key={layer} x={x(layer + 0.5)} y={size.height - 3} text-anchor="middle">
            {layer}
          </text>
        ))}
      <path class="band" d={band} />
      <path class="trace" d={line} />
      <path class="marks" d={marks} />
    </g>
  );
}
