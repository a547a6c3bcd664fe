// Learns from the service that something has changed, so that pages ask again.

import { signal } from "@preact/signals";
import { post } from "./client.ts";

/** The service sends a heartbeat every 10 seconds. */
const SILENCE_MS = 25_000;
const RETRY_MS = { first: 500, last: 5000 };
/** How often pages ask by themselves, for what the stream does not report and for when there is no stream. */
const POLL_MS = { following: 10_000, alone: 2000 };

export const link = signal<"none" | "live" | "broken">("none");
const news = new EventTarget();

export function announceChange(): void {
  news.dispatchEvent(new Event("change"));
}

document.addEventListener("visibilitychange", announceChange);

function when(target: EventTarget, type: string, signal: AbortSignal, timeoutMs?: number): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  const { promise, resolve } = Promise.withResolvers<void>();
  const over = new AbortController();
  const timer = timeoutMs === undefined ? undefined : setTimeout(resolve, timeoutMs);
  target.addEventListener(type, () => resolve(), { signal: over.signal });
  signal.addEventListener("abort", () => resolve(), { signal: over.signal });
  return promise.finally(() => {
    over.abort();
    clearTimeout(timer);
  });
}

export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return when(signal, "abort", signal, ms);
}

async function visibility(signal: AbortSignal): Promise<void> {
  if (document.hidden) await when(document, "visibilitychange", signal);
}

/** Waits until it is worth asking again. Call it before asking, so that no change falls between. */
export async function nextChange(signal: AbortSignal, pollMs?: number): Promise<void> {
  await when(news, "change", signal, pollMs ?? (link.peek() === "live" ? POLL_MS.following : POLL_MS.alone));
  await visibility(signal);
}

/** Ends when the stream does, falls silent or the tab is hidden: browsers allow a host only six connections. */
async function listen(signal: AbortSignal): Promise<void> {
  const over = new AbortController();
  const end = () => over.abort();
  let watchdog = setTimeout(end, SILENCE_MS);
  document.addEventListener("visibilitychange", end, { signal: over.signal });
  try {
    const { body } = await post("changes", {}, AbortSignal.any([signal, over.signal]));
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    link.value = "live";
    announceChange();
    for (let signs = await reader?.read(); signs?.value; signs = await reader?.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(end, SILENCE_MS);
      if (signs.value.includes("!")) announceChange();
    }
  } finally {
    clearTimeout(watchdog);
    end();
  }
}

export async function followChanges(signal: AbortSignal): Promise<void> {
  let delay = RETRY_MS.first;
  while (!signal.aborted) {
    await listen(signal).catch(() => {});
    delay = link.peek() === "live" ? RETRY_MS.first : Math.min(2 * delay, RETRY_MS.last);
    link.value = signal.aborted || document.hidden ? "none" : "broken";
    await pause(delay, signal);
    await visibility(signal);
  }
}
