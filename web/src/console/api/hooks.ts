import { useEffect, useRef, useState } from "preact/hooks";
import { nextChange, pause } from "./changes.ts";
import { isTransient } from "./client.ts";

/** However busy the service is, a page asks no more often than this. */
const REST_MS = 500;

export interface Loaded<Data> {
  data?: Data;
  /** With `data` too, when that is the last answer before an outage. */
  error?: Error;
}

/** Loads again whenever the service reports a change, and at once when `key` changes. */
export function useLive<Data>(
  load: (signal: AbortSignal) => Promise<Data>,
  key = "",
  pollMs?: number,
): Loaded<Data> & { isOutdated: boolean } {
  const [state, setState] = useState<Loaded<Data> & { key: string }>({ key });
  useEffect(() => {
    const over = new AbortController();
    const { signal } = over;
    (async () => {
      let data: Data | undefined;
      while (!signal.aborted) {
        const change = nextChange(signal, pollMs);
        let error: Error | undefined;
        try {
          const fresh = await load(signal);
          // The same object spares its readers a redraw.
          if (JSON.stringify(fresh) !== JSON.stringify(data)) data = fresh;
        } catch (cause) {
          error = cause as Error;
          if (!isTransient(error)) data = undefined;
        }
        if (!signal.aborted) setState({ key, data, error });
        await Promise.all([change, pause(REST_MS, signal)]);
      }
    })();
    return () => over.abort();
  }, [key]);
  return { ...state, isOutdated: state.key !== key };
}

/** Runs one task at a time on request. A new run, `stop` or leaving the page drops the one before. */
export function useTask<Data>() {
  const [state, setState] = useState<Loaded<Data> & { isBusy?: boolean }>({});
  const current = useRef<AbortController>(null);
  useEffect(() => () => current.current?.abort(), []);

  function stop() {
    current.current?.abort();
    setState({});
  }

  async function run(task: (signal: AbortSignal) => Promise<Data>) {
    current.current?.abort();
    current.current = new AbortController();
    const { signal } = current.current;
    setState({ isBusy: true });
    const outcome = await task(signal).then(
      (data) => ({ data }),
      (error: Error) => ({ error }),
    );
    if (!signal.aborted) setState(outcome);
  }

  return { ...state, run, stop };
}
