import { ChevronLeft, ChevronRight, Crosshair } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { count, number } from "../shared/format.ts";
import type { Finding, Layer, Toolpath } from "./data.ts";
import type { Scene } from "./draw-layer.ts";
import { IconButton } from "./icon-button.tsx";
import { LayerCanvas } from "./layer-canvas.tsx";
import { LayerSlider } from "./layer-slider.tsx";
import { lineWidth, type Part } from "./part.ts";
import type { Selection, Shown } from "./selection.ts";

interface Props {
  toolpath: Toolpath;
  findings: Finding[];
  part: Part;
  selection: Selection;
  shown: Shown;
}

export function LayerPanel({ toolpath, findings, part, selection, shown }: Props) {
  const { layers } = toolpath;
  const { finding, showLayer, showFinding } = selection;
  const [showsBelow, setShowsBelow] = useState(true);
  const [showsTravel, setShowsTravel] = useState(false);
  const layer = layers[shown.layer];
  const scene = useMemo(
    (): Scene => ({
      ...shown,
      below: showsBelow ? shown.below : undefined,
      showsTravel: showsTravel && layer.detail === "exact",
      widthOf: (flow) => lineWidth(part, layer, flow),
    }),
    [shown, showsBelow, showsTravel, part, layer],
  );
  const hasFindings = findings.some((other) => other.layer === shown.layer);
  const description = `Layer ${shown.layer}, Z ${number(layer.z_mm, 3)} mm${hasFindings ? ", flagged" : ""}`;

  return (
    <section class="card layer-panel" aria-label="Toolpath">
      <div class="card-head">
        <h2>Layer {shown.layer}</h2>
        <span class="muted grow">
          Z {number(layer.z_mm, 3)} mm · {count(layers.length, "layer")}, from 0
        </span>
        <PlaceStepper shown={shown} onPlace={showFinding} />
        {finding && (
          <button type="button" class="button" onClick={() => showFinding(finding)}>
            <Crosshair size={16} aria-hidden="true" />
            Go to finding
          </button>
        )}
      </div>
      <LayerCanvas
        scene={scene}
        label={description}
        caveat={caveatOf(layer, toolpath)}
        target={shown.target}
        onFit={selection.showWholeLayer}
        keys={{
          PageUp: () => showLayer(selection.layer + 1),
          PageDown: () => showLayer(selection.layer - 1),
          f: () => finding && showFinding(finding),
        }}
      />
      <LayerSlider
        layer={selection.layer}
        last={layers.length - 1}
        findings={findings}
        description={description}
        onLayer={showLayer}
      />
      <div class="legend">
        <span>
          <i class="key printed" /> Printed
        </span>
        {findings.length > 0 && (
          <>
            <span>
              <i class="key blamed" /> Blamed
            </span>
            <span>
              <i class="key dry" /> Blamed, lays nothing
            </span>
          </>
        )}
        <label>
          <input type="checkbox" checked={showsBelow} onChange={() => setShowsBelow(!showsBelow)} />
          <i class="key below" /> Layer below
        </label>
        <label>
          <input type="checkbox" checked={showsTravel} onChange={() => setShowsTravel(!showsTravel)} />
          <i class="key travel" /> Travel
        </label>
      </div>
    </section>
  );
}

function PlaceStepper({ shown, onPlace }: { shown: Shown; onPlace: Selection["showFinding"] }) {
  const { ownPlaces, chosen } = shown;
  if (!chosen || ownPlaces.length < 2) return null;
  const place = ownPlaces.indexOf(chosen);
  const step = (by: number) => () =>
    onPlace(chosen.finding, (place + by + ownPlaces.length) % ownPlaces.length);
  return (
    <span class="stepper">
      <IconButton label="Previous place" Icon={ChevronLeft} onClick={step(-1)} />
      <span aria-live="polite">
        Place {place + 1} of {ownPlaces.length}
      </span>
      <IconButton label="Next place" Icon={ChevronRight} onClick={step(1)} />
    </span>
  );
}

function caveatOf(layer: Layer, { tolerance_mm }: Toolpath): string | undefined {
  if (layer.detail === "omitted")
    return "This layer was scanned, but is left out of the page. The nearest kept below it is drawn pale.";
  if (layer.is_cut)
    return "This layer was scanned whole, but has too many moves to draw. Part of it is shown.";
  if (layer.detail === "exact") return undefined;
  return `This layer is simplified to within ${tolerance_mm} mm, and has no travel or blame drawn.`;
}
