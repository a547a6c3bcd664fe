import { signal } from "@preact/signals";
import { Check } from "lucide-preact";
import { Given } from "./text.tsx";

const SHOWN_MS = 5000;

const message = signal("");
let timer: number | undefined;

/** Confirms what the user just did. */
export function notify(text: string): void {
  message.value = text;
  clearTimeout(timer);
  timer = window.setTimeout(() => {
    message.value = "";
  }, SHOWN_MS);
}

export function Toast() {
  return (
    <div class="toast" role="status">
      {message.value && (
        <p class="row">
          <Check size={16} aria-hidden="true" />
          <Given text={message.value} />
        </p>
      )}
    </div>
  );
}
