// All the panels for one plate.

import { useMemo } from "preact/hooks";
import { count, number } from "../shared/format.ts";
import { runsOf } from "./blame.ts";
import { Charts } from "./charts.tsx";
import { Code } from "./code.tsx";
import type { Plate, Toolpath, ViewData } from "./data.ts";
import { Findings } from "./findings.tsx";
import { LayerPanel } from "./layer-panel.tsx";
import { ModelPanel } from "./model-panel.tsx";
import { measure } from "./part.ts";
import { useSelection } from "./selection.ts";

export function PlateView({ data, plate, toolpath }: { data: ViewData; plate: Plate; toolpath: Toolpath }) {
  const { findings, code_frame } = plate;
  const { layers } = toolpath;
  const part = useMemo(() => measure(layers), [layers]);
  const runs = useMemo(() => runsOf(findings), [findings]);
  const thinning = useMemo(() => describeThinning(plate, toolpath), [plate, toolpath]);
  const selection = useSelection(data, layers, findings, part);
  const { shown, finding } = selection;
  if (!shown) return null;
  return (
    <>
      {thinning && <p class="notice tone-info">{thinning}</p>}
      <div class={finding ? "panels" : "panels without-code"}>
        <Findings plate={plate} runs={runs} chosen={finding} onChoose={selection.showFinding} />
        <LayerPanel toolpath={toolpath} findings={findings} part={part} selection={selection} shown={shown} />
        <ModelPanel data={data} toolpath={toolpath} findings={findings} part={part} shown={shown} />
        {finding && code_frame && <Code data={data} frame={code_frame} finding={finding} shown={shown} />}
        <Charts layers={layers} findings={findings} layer={selection.layer} onLayer={selection.showLayer} />
      </div>
    </>
  );
}

function describeThinning({ findings }: Plate, { layers, tolerance_mm }: Toolpath): string | undefined {
  const [exact, simplified, omitted] = ["exact", "simplified", "omitted"].map(
    (detail) => layers.filter((layer) => layer.detail === detail).length,
  );
  const cut = layers.filter((layer) => layer.is_cut).length;
  if (exact === layers.length && cut === 0) return undefined;
  const lost = findings.filter(
    ({ layer }) => layer !== null && (layers[layer].detail !== "exact" || layers[layer].is_cut),
  ).length;
  const blamed =
    lost === 0
      ? " Every blamed layer is exact."
      : ` The layers of ${count(lost, "finding")} are not drawn in full.`;
  return (
    `This file is too large to draw in full. All of it was scanned, and the plots cover every layer. ` +
    `Of ${count(layers.length, "layer")}: ${number(exact)} exact, ${number(simplified)} simplified to within ` +
    `${tolerance_mm} mm, ${number(omitted)} left out${cut > 0 ? `, ${number(cut)} cut short` : ""}.${findings.length > 0 ? blamed : ""}`
  );
}
