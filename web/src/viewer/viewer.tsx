// The viewer, which the report page and the console share.

import { greatest } from "d3-array";
import { useCallback, useErrorBoundary, useState } from "preact/hooks";
import { sentence, visible } from "../shared/format.ts";
import { VERDICTS, VerdictBadge } from "../shared/verdict.tsx";
import { type Plate, ViewData } from "./data.ts";
import { useLoaded } from "./hooks.ts";
import { PlateView } from "./plate.tsx";
import "./viewer.css";

/** `data` is what `layerguard_view::view_data` gives. */
export function Viewer({ data }: { data: Uint8Array }) {
  const [error] = useErrorBoundary();
  return (
    <div class="viewer">
      {error ? (
        <p class="notice tone-error" role="alert">
          The toolpath cannot be shown. The view data is damaged, or this browser is too old. ({String(error)}
          )
        </p>
      ) : (
        <Unpacked bytes={data} />
      )}
    </div>
  );
}

function Unpacked({ bytes }: { bytes: Uint8Array }) {
  const file = useLoaded(
    useCallback(async () => {
      const data = new ViewData(bytes);
      return { data, plates: await data.plates() };
    }, [bytes]),
  );
  const [wanted, setWanted] = useState<Plate>();
  if (!file) return null;
  const { data, plates } = file;
  const plate = plates.find((plate) => plate === wanted) ?? worstOf(plates);
  return (
    <>
      {plates.length > 1 && (
        <nav class="plates" aria-label="Plates">
          {plates.map((other) => (
            <button
              key={other.number}
              type="button"
              class="button"
              aria-pressed={other === plate}
              onClick={() => setWanted(other)}
            >
              Plate {other.number} <VerdictBadge verdict={other.verdict} />
            </button>
          ))}
        </nav>
      )}
      {plate.toolpath ? (
        <PlateView key={plate} data={data} plate={plate} toolpath={plate.toolpath} />
      ) : (
        <section class="card unread tone-error">
          <h2>There is no toolpath to show</h2>
          <p class="notice">{sentence(visible(plate.error ?? "the file could not be read"))}.</p>
        </section>
      )}
    </>
  );
}

function worstOf(plates: Plate[]): Plate {
  const gravity = ({ verdict, findings }: Plate) => 2 * VERDICTS[verdict].rank + (findings[0]?.score ?? 0);
  return greatest(plates, gravity) ?? plates[0];
}
