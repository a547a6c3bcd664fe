import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect } from "preact/hooks";
import { visible } from "../../shared/format.ts";

let isFirstPage = true;

interface PageProps {
  title: string;
  /** Beside the title. */
  badges?: ComponentChildren;
  /** Under the title. */
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function focusHeading(): void {
  document.querySelector("h1")?.focus({ preventScroll: true });
}

/** Takes the focus when it replaces another page, so that the keyboard and screen readers start at its top. */
export function Page({ title, badges, about, actions, children }: PageProps) {
  useLayoutEffect(() => {
    if (!isFirstPage) focusHeading();
    isFirstPage = false;
  }, []);
  useEffect(() => {
    document.title = `${visible(title)} · Layerguard`;
  }, [title]);
  return (
    <>
      <div class="page-head">
        <div>
          <div class="row">
            <h1 tabIndex={-1}>
              <bdi>{visible(title)}</bdi>
            </h1>
            {badges}
          </div>
          {about && <p class="muted">{about}</p>}
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

export function Card(props: { title: string; actions?: ComponentChildren; children?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{props.title}</h2>
        {props.actions}
      </div>
      {props.children}
    </section>
  );
}

/** Scrolls by itself where it is too wide, also by keyboard. */
export function Table(props: { label: string; head: ComponentChildren[]; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the focus
    <section class="table" aria-label={props.label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {props.head.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </section>
  );
}

export function Field({ label, children }: { label: string; children: (id: string) => ComponentChildren }) {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children(id)}
    </div>
  );
}
