// Which layer, finding and place the panels show, and where the layer view looks.

import { group } from "d3-array";
import { useCallback, useMemo, useState } from "preact/hooks";
import { isProcess, type Place, placesOf, worstPlace } from "./blame.ts";
import type { Finding, Layer, ViewData } from "./data.ts";
import { useLoaded } from "./hooks.ts";
import { boxOf, type Part } from "./part.ts";
import { type Box, boxAt, centreOf, diagonalOf, type Path, union } from "./path.ts";

/** The least that the view shows around a fault, so that the lines beside it are seen too. */
const SURROUNDINGS_MM = 5;
/** Places that lie within this are shown together. */
const CLUSTER_MM = 50;

interface Wish {
  layer: number;
  finding?: Finding;
  /** Among the finding's places; the worst if it is not given. */
  place?: number;
  /** Left as it is while the user moves through layers, so that the view holds still. */
  aim: { box?: Box };
}

/** A layer that has been unpacked. */
export interface Shown {
  layer: number;
  path?: Path;
  below?: Path;
  /** Of every finding that is drawn. */
  places: Place[];
  /** Of the chosen finding, if it is in this layer. */
  ownPlaces: Place[];
  chosen?: Place;
  /** Whether the user picked that place. */
  isStepping: boolean;
  target: Box;
}

export interface Selection {
  layer: number;
  finding?: Finding;
  shown?: Shown;
  showLayer: (layer: number) => void;
  showFinding: (finding: Finding, place?: number) => void;
  showWholeLayer: () => void;
}

export function useSelection(data: ViewData, layers: Layer[], findings: Finding[], part: Part): Selection {
  const byLayer = useMemo(() => group(findings, (finding) => finding.layer), [findings]);
  const wishFor = (finding?: Finding, place?: number): Wish => ({
    layer: layerNear(finding, layers),
    finding,
    place,
    aim: {},
  });
  const [wish, setWish] = useState(() => wishFor(findings[0]));

  const shown = useLoaded(
    useCallback(async (): Promise<Shown> => {
      const { layer, finding, aim } = wish;
      const isOmitted = layers[layer].frame === null;
      const ghost = isOmitted
        ? layers.findLast(({ frame }, place) => place < layer && frame)
        : layers[layer - 1];
      const [path, below] = await Promise.all([data.path(layers[layer]), data.path(ghost)]);
      // Blame on a whole layer would hide the rest, so it is drawn only when it is chosen.
      const drawn = (byLayer.get(layer) ?? []).filter((other) => other === finding || !isProcess(other));
      const places = path ? drawn.flatMap((other) => placesOf(other, layers[layer], path)) : [];
      const ownPlaces = places.filter((place) => place.finding === finding);
      const chosen = path && ownPlaces[wish.place ?? worstPlace(ownPlaces, path)];
      const blamesMoves = chosen && chosen.printed.length + chosen.dry.length > 0;
      aim.box ??= blamesMoves ? surroundings(chosen, ownPlaces) : union(part.box, boxOf(layers[layer]));
      return {
        layer,
        path,
        below,
        places,
        ownPlaces,
        chosen,
        isStepping: wish.place !== undefined,
        target: aim.box,
      };
    }, [data, layers, byLayer, part, wish]),
  );

  return {
    layer: wish.layer,
    finding: wish.finding,
    shown,
    showLayer: (wanted) => {
      const layer = Math.max(0, Math.min(wanted, layers.length - 1));
      const here = byLayer.get(layer) ?? [];
      const finding = here.find((other) => other.class === wish.finding?.class) ?? here[0] ?? wish.finding;
      setWish({ layer, finding, aim: wish.aim });
    },
    showFinding: (finding, place) => setWish(wishFor(finding, place)),
    showWholeLayer: () => setWish({ ...wish, aim: { box: union(part.box, boxOf(layers[wish.layer])) } }),
  };
}

/** A finding in the start or end code shows the first or last layer, and a file with none its middle. */
function layerNear(finding: Finding | undefined, layers: Layer[]): number {
  if (finding) return finding.layer ?? (finding.lines[0] < layers[0].lines[0] ? 0 : layers.length - 1);
  return layers.findLastIndex((layer, place) => place <= layers.length / 2 && layer.frame !== null);
}

function surroundings(chosen: Place, places: Place[]): Box {
  const all = places.map((place) => place.box).reduce(union);
  const box = diagonalOf(all) <= CLUSTER_MM ? all : chosen.box;
  const [x, y] = centreOf(box);
  const corners = [-SURROUNDINGS_MM, SURROUNDINGS_MM].map((reach) => boxAt(x + reach, y + reach));
  return corners.reduce(union, box);
}
