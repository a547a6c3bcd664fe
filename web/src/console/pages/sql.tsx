import { Download, Play, Square, Table2 } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { count, number } from "../../shared/format.ts";
import { call, post } from "../api/client.ts";
import { useTask } from "../api/hooks.ts";
import type { Rows } from "../api/messages.ts";
import { EXAMPLES, TABLES } from "../examples.ts";
import { useAddress } from "../parts/address.tsx";
import { Card, Page, Table } from "../parts/page.tsx";
import { Blank, Failure, Loading, Spinner } from "../parts/states.tsx";
import { Given, Lines } from "../parts/text.tsx";
import { useSession } from "../session.ts";

/** Proxies refuse addresses of 8 kB, and a character can take three. */
const LONGEST_LINKED_QUERY = 2000;
/** The browser may begin to save a file some time after the click. */
const DOWNLOAD_LIFETIME_MS = 60_000;

async function download(query: string, signal: AbortSignal): Promise<void> {
  const response = await post("csv", { query }, signal);
  const file = await response.blob().catch(() => {
    throw new Error("the query broke off, perhaps at the service's time limit, so nothing was saved");
  });
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: "layerguard.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_LIFETIME_MS);
}

export function SqlPage() {
  const { isConfined } = useSession();
  const address = useAddress();
  // A link fills the editor and never runs, since it may come from anyone.
  const [query, setQuery] = useState(address.query.q ?? EXAMPLES[0].query);
  const result = useTask<Rows & { seconds: number }>();
  const saving = useTask<void>();

  useEffect(() => setQuery((typed) => address.query.q ?? typed), [address.query.q]);

  function remember() {
    address.set({ q: query.length <= LONGEST_LINKED_QUERY ? query : "" });
  }

  function show(query: string) {
    if (saving.error) saving.stop();
    const start = performance.now();
    result.run(async (signal) => ({
      ...(await call("sql", { query }, signal)),
      seconds: (performance.now() - start) / 1000,
    }));
  }

  function run() {
    remember();
    show(query);
  }

  /** The browser's Back then brings back what was typed. */
  function runExample(example: string) {
    remember();
    address.route(address.href({ q: example }));
    setQuery(example);
    show(example);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  }

  const scope = isConfined ? "your printers' jobs" : "every finished job";
  return (
    <Page title="SQL" about={`Read-only queries on ${scope}.`}>
      <div class="workbench">
        <div class="stack">
          <div class="card editor">
            <textarea
              aria-label="Query"
              class="mono"
              rows={8}
              spellcheck={false}
              autocapitalize="off"
              value={query}
              onInput={(event) => setQuery(event.currentTarget.value)}
              onKeyDown={onKeyDown}
            />
            <div class="row">
              <button
                type="button"
                class="button primary"
                onClick={() => (result.isBusy ? result.stop() : run())}
              >
                {result.isBusy ? (
                  <Square size={16} aria-hidden="true" />
                ) : (
                  <Play size={16} aria-hidden="true" />
                )}
                {result.isBusy ? "Stop" : "Run"}
              </button>
              <span class="muted grow">
                <kbd>Ctrl</kbd> + <kbd>Enter</kbd>
              </span>
              <button
                type="button"
                class="button"
                onClick={() => saving.run((signal) => download(query, signal))}
              >
                {saving.isBusy ? <Spinner /> : <Download size={16} aria-hidden="true" />}
                Export CSV
              </button>
            </div>
          </div>
          {saving.error && <Failure error={saving.error} />}
          <Card
            title="Result"
            actions={
              <span class="muted" role="status">
                {result.data && summary(result.data)}
              </span>
            }
          >
            {result.isBusy && <Loading what="Running" />}
            {result.error && <Failure error={result.error} />}
            {result.data && <Result {...result.data} />}
            {!result.isBusy && !result.error && !result.data && (
              <Blank Icon={Table2} title="Nothing has run yet">
                Run the query, or pick an example.
              </Blank>
            )}
          </Card>
        </div>
        <div class="stack">
          <Shortcuts title="Examples" queries={EXAMPLES} run={runExample} />
          <Shortcuts
            title="Columns of"
            queries={TABLES.map((name) => ({ name, query: `DESCRIBE ${name}` }))}
            run={show}
          />
        </div>
      </div>
    </Page>
  );
}

function summary({ rows, hasMore, seconds }: Rows & { seconds: number }): string {
  const amount = count(rows.length, "row");
  return hasMore ? `The first ${amount}. The export has them all.` : `${amount} in ${number(seconds, 2)} s`;
}

function Result({ columns, rows }: Rows) {
  const align = (column: number) => (columns[column].isNumber ? "number" : undefined);
  const head = columns.map(({ name }, column) => (
    <div class={align(column)}>
      <Given text={name} />
    </div>
  ));
  return (
    <Table label="Rows" head={head}>
      {rows.map((row) => (
        <tr>
          {row.map((cell, column) => (
            <td class={align(column)}>{cell === null ? <i class="muted">null</i> : <Lines text={cell} />}</td>
          ))}
        </tr>
      ))}
    </Table>
  );
}

function Shortcuts(props: { title: string; queries: typeof EXAMPLES; run: (query: string) => void }) {
  return (
    <Card title={props.title}>
      <div class="menu">
        {props.queries.map(({ name, query }) => (
          <button type="button" onClick={() => props.run(query)}>
            {name}
          </button>
        ))}
      </div>
    </Card>
  );
}
