import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { Finding } from "./data.ts";
import { IconButton } from "./icon-button.tsx";

interface Props {
  layer: number;
  last: number;
  findings: Finding[];
  description: string;
  onLayer: (layer: number) => void;
}

export function LayerSlider({ layer, last, findings, description, onLayer }: Props) {
  const marks = useMemo(() => {
    const halfWidth = Math.max(2, 500 / (last + 1));
    const centres = findings.flatMap(({ layer }) =>
      layer === null ? [] : Math.round((1000 * layer) / (last || 1)),
    );
    return [...new Set(centres)]
      .map((x) => `M${x - halfWidth} 0h${2 * halfWidth + 2}v1H${x - halfWidth}z`)
      .join("");
  }, [findings, last]);
  const onInput = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    if (currentTarget.value !== "") onLayer(Math.round(currentTarget.valueAsNumber));
  };
  return (
    <div class="layer-slider">
      <IconButton label="Layer below" Icon={ChevronLeft} onClick={() => onLayer(layer - 1)} />
      <div class="track">
        <svg viewBox="0 0 1000 1" preserveAspectRatio="none" aria-hidden="true">
          <path d={marks} />
        </svg>
        <input
          type="range"
          aria-label="Layer"
          aria-valuetext={description}
          min={0}
          max={last}
          value={layer}
          onInput={onInput}
        />
      </div>
      <IconButton label="Layer above" Icon={ChevronRight} onClick={() => onLayer(layer + 1)} />
      <input type="number" aria-label="Layer number" min={0} max={last} value={layer} onInput={onInput} />
    </div>
  );
}
