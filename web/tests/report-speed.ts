// Measures a report's size, its time to the first picture, and how long each control takes to show its effect.
//
//     node tests/report-speed.ts REPORT.html

import { statSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { median } from "d3-array";
import type { Locator } from "playwright-core";
import { newPage } from "./harness.ts";

const [, , file] = process.argv;
const [LOADS, PRESSES] = [5, 30];
/** The viewer marks its first drawing, which is on the screen a frame later. */
const NOTE_FIRST_PAINT = `new PerformanceObserver(() => {
  requestAnimationFrame(() => setTimeout(() => { window.paintedAt = performance.now(); }));
}).observe({ type: "mark" })`;

function print(what: string, times: number[]): void {
  console.log(`${what}: median ${median(times)?.toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms`);
}

/** From each action to the frame after the one in which a canvas changed. */
function timeActions(control: Locator, key: string | null): Promise<number[]> {
  return control.evaluate(
    async (element: HTMLElement, { key, presses }) => {
      const { reset } = CanvasRenderingContext2D.prototype;
      const times = [];
      for (let press = 0; press < presses; press++) {
        const drawn = Promise.withResolvers<void>();
        CanvasRenderingContext2D.prototype.reset = function () {
          drawn.resolve();
          reset.call(this);
        };
        const start = performance.now();
        if (key) element.dispatchEvent(new KeyboardEvent("keydown", { key }));
        else element.click();
        await drawn.promise;
        await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
        times.push(performance.now() - start);
      }
      CanvasRenderingContext2D.prototype.reset = reset;
      return times;
    },
    { key, presses: PRESSES },
  );
}

test(file, async (t) => {
  console.log(`size: ${statSync(file).size} bytes`);
  const [first, all]: number[][] = [[], []];
  let page = await newPage(t);
  for (let load = 0; load < LOADS; load++) {
    // A new page has nothing cached.
    await page.close();
    page = await newPage(t);
    await page.addInitScript(NOTE_FIRST_PAINT);
    await page.goto(pathToFileURL(file).href);
    await page.locator("[aria-busy=false]").waitFor();
    first.push(await page.evaluate("window.paintedAt"));
    all.push(await page.evaluate(() => performance.now()));
  }
  print("first picture", first);
  print("3D view", all);

  const canvas = (name: string) => page.getByRole("region", { name }).locator("canvas").last();
  print("pan", await timeActions(canvas("Toolpath"), "ArrowUp"));
  await canvas("Toolpath").press("0");
  await page.getByRole("slider", { name: "Layer", exact: true }).press("Home");
  print("next layer", await timeActions(page.getByRole("button", { name: "Layer above" }), null));
  print("turn in 3D", await timeActions(canvas("3D view"), "ArrowLeft"));
});
