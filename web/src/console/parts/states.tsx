// What a page shows in place of its data.

import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { sentence } from "../../shared/format.ts";
import { announceChange } from "../api/changes.ts";
import { isTransient } from "../api/client.ts";
import type { Loaded } from "../api/hooks.ts";
import { Lines } from "./text.tsx";

export function Spinner({ size = 16 }: { size?: number }) {
  return <LoaderCircle class="spin" size={size} aria-hidden="true" />;
}

export function Loading({ what }: { what: string }) {
  return (
    <p class="blank muted" role="status">
      <Spinner size={22} />
      {what}…
    </p>
  );
}

export function Blank(props: { Icon: LucideIcon; title: string; children?: ComponentChildren }) {
  return (
    <div class="blank">
      <props.Icon size={30} strokeWidth={1.5} aria-hidden="true" />
      <strong>{props.title}</strong>
      <p class="muted">{props.children}</p>
    </div>
  );
}

export function Failure({ about, error, retry }: { about?: string; error: Error; retry?: () => void }) {
  return (
    <div class="notice banner tone-block" role="alert">
      <CircleAlert size={16} aria-hidden="true" />
      <p>
        <Lines text={about ? `${about}: ${error.message}` : sentence(error.message)} />
      </p>
      {retry && isTransient(error) && (
        <button type="button" class="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

/** Shows live data once it is there, and keeps it on the page through an outage. */
export function Await<Data>(props: { live: Loaded<Data>; children: (data: Data) => ComponentChildren }) {
  const { data, error } = props.live;
  return (
    <>
      {error && <Failure error={error} retry={announceChange} />}
      {data === undefined ? !error && <Loading what="Loading" /> : props.children(data)}
    </>
  );
}
