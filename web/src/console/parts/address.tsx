// A list's filters and page live in its address, so that they can be bookmarked, shared and gone back to.

import { ChevronLeft, ChevronRight } from "lucide-preact";
import { useLocation } from "preact-iso";
import { visible } from "../../shared/format.ts";
import { useSession } from "../session.ts";
import { Field, focusHeading } from "./page.tsx";

export const PAGE_SIZE = 50;

export function useAddress() {
  const { path, query, route } = useLocation();
  /** The tokens of the pages that lead here, since the API only goes forward. */
  const trail = query.page?.split(",") ?? [];

  /** Back on the first page, unless `changes` names another. */
  function href(changes: Record<string, string>): string {
    const entries = Object.entries({ ...query, page: "", ...changes }).filter(([, value]) => value);
    return entries.length > 0 ? `${path}?${new URLSearchParams(entries)}` : path;
  }

  const set = (changes: Record<string, string>) => route(href(changes), true);
  return { query, trail, href, route, set, page: { pageSize: PAGE_SIZE, pageToken: trail.at(-1) } };
}

export function Pager({ nextPageToken }: { nextPageToken: string }) {
  const { trail, href } = useAddress();
  if (trail.length === 0 && !nextPageToken) return null;
  const step = (tokens: string[]) => ({
    href: href({ page: tokens.join(",") }),
    onClick() {
      scrollTo(0, 0);
      focusHeading();
    },
  });
  return (
    <nav class="pager" aria-label="Pages">
      <span class="muted">Page {trail.length + 1}</span>
      {trail.length > 0 && (
        <a class="button" {...step(trail.slice(0, -1))}>
          <ChevronLeft size={16} aria-hidden="true" /> Previous
        </a>
      )}
      {nextPageToken && (
        <a class="button" {...step([...trail, nextPageToken])}>
          Next <ChevronRight size={16} aria-hidden="true" />
        </a>
      )}
    </nav>
  );
}

interface FilterProps {
  label: string;
  name: string;
}

export function TextFilter({ label, name, isDate }: FilterProps & { isDate?: boolean }) {
  const { query, set } = useAddress();
  const props = {
    value: query[name] ?? "",
    onInput: (event: Event) => set({ [name]: (event.target as HTMLInputElement).value }),
  };
  return (
    <Field label={label}>
      {(id) =>
        isDate ? <input id={id} type="date" {...props} /> : <input id={id} type="search" {...props} />
      }
    </Field>
  );
}

export function ChoiceFilter({ label, name, choices }: FilterProps & { choices: [string, string][] }) {
  const { query, set } = useAddress();
  const value = query[name] ?? "";
  const options = new Map([["", "Any"], ...choices]);
  if (!options.has(value)) options.set(value, value);
  return (
    <Field label={label}>
      {(id) => (
        <select id={id} value={value} onChange={(event) => set({ [name]: event.currentTarget.value })}>
          {[...options].map(([value, text]) => (
            <option value={value}>{visible(text)}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function PrinterFilter() {
  const { printers, builtinPrinters, isConfined } = useSession();
  const names = isConfined ? printers : [...printers, ...builtinPrinters];
  return <ChoiceFilter label="Printer" name="printer" choices={names.map((name) => [name, name])} />;
}
