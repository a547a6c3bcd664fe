/** Grouped in thousands, with at most `decimals` decimals. */
export function number(value: number, decimals = 0): string {
  return value.toLocaleString("en", { maximumFractionDigits: decimals });
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** "line 7" or "lines 7–9". Not grouped, so that it can be typed into an editor. */
export function span(noun: string, first: number, last: number): string {
  return first === last ? `${noun} ${first}` : `${noun}s ${first}–${last}`;
}

export function bytes(size: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${number(size / 1000 ** power, 1)} ${["B", "kB", "MB", "GB"][power]}`;
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Spells out control and direction characters, with which a name could pass for another. */
export function visible(text: string): string {
  return text.replace(
    /(?!\t)[\p{Cc}\p{Bidi_Control}]/gu,
    (mark) => `\\u{${mark.charCodeAt(0).toString(16)}}`,
  );
}
