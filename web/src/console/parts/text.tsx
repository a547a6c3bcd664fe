import { count, visible } from "../../shared/format.ts";
import type { Timestamp } from "../api/messages.ts";

/** Text that someone typed or named. Its direction cannot affect the text around it. */
export function Given({ text, otherwise = "–" }: { text: string; otherwise?: string }) {
  return text ? <bdi>{visible(text)}</bdi> : <span class="muted">{otherwise}</span>;
}

/** Like `Given`, and keeps its line breaks. */
export function Lines({ text }: { text: string }) {
  return <bdi class="lines">{text.split(/\r?\n/).map(visible).join("\n")}</bdi>;
}

export function FileName({ of }: { of: { fileName: string } }) {
  return <Given text={of.fileName} otherwise="Unnamed file" />;
}

export function Printer({ name }: { name: string }) {
  return <Given text={name} otherwise="Default profile" />;
}

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** In the browser's time zone. */
export function Time({ at }: { at: Timestamp }) {
  const time = new Date(at);
  const isToday = time.toDateString() === new Date().toDateString();
  return (
    <time dateTime={at} title={time.toString()}>
      {isToday ? `Today, ${CLOCK.format(time)}` : CALENDAR.format(time)}
    </time>
  );
}

const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export function age(seconds: number): string {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["second", 1];
  return count(Math.max(0, Math.floor(seconds / size)), unit);
}
