import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

/** The latest result of `load`, which must be memoised. The one before stays until the next is ready. */
export function useLoaded<T>(load: () => Promise<T>): T | undefined {
  const [outcome, setOutcome] = useState<{ value?: T; error?: unknown }>({});
  useLayoutEffect(() => {
    let isWanted = true;
    load().then(
      (value) => isWanted && setOutcome({ value }),
      (error) => isWanted && setOutcome({ error }),
    );
    return () => {
      isWanted = false;
    };
  }, [load]);
  if (outcome.error) throw outcome.error;
  return outcome.value;
}

export interface Size {
  width: number;
  height: number;
}

export function useSize(element: RefObject<Element | null>): Size {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      setSize({ width: Math.round(contentRect.width), height: Math.round(contentRect.height) });
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [element]);
  return size;
}

const COLOURS = [
  "surface",
  "grid",
  "text",
  "muted",
  "accent",
  "line",
  "ghost",
  "blame",
  "glow",
  "solid",
] as const;
export type Palette = Record<(typeof COLOURS)[number], string> & { font: string };

/** The style sheet's colours, for canvases, which cannot read them. */
export function usePalette(): Palette {
  const [palette, setPalette] = useState(readPalette);
  useEffect(() => {
    const update = () => setPalette(readPalette());
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", update);
    return () => scheme.removeEventListener("change", update);
  }, []);
  return palette;
}

function readPalette(): Palette {
  const probe = document.body.appendChild(document.createElement("span"));
  const colours = COLOURS.map((name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  });
  const palette = { ...Object.fromEntries(colours), font: getComputedStyle(probe).fontFamily };
  probe.remove();
  return palette;
}

/** A key handler from a table of actions. The browser keeps its own shortcuts. */
export function onKeys(actions: Record<string, () => void>) {
  return (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  };
}
