// The page that `layerguard report` writes, as its reader meets it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { pathToFileURL } from "node:url";
import { createZipArchiveSync, ZipEntry } from "node:zlib";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { assertAccessible, LAYERGUARD, newPage, ROOT, scratch, screenshot } from "./harness.ts";

const CLEAN = readFileSync(join(ROOT, "examples/bracket.gcode"), "utf8");
const SABOTAGED = readFileSync(join(ROOT, "examples/bracket-sabotaged.gcode"), "utf8");

function layerguard(...args: string[]) {
  return spawnSync(LAYERGUARD, args, { cwd: scratch, encoding: "utf8" });
}

/** Writes a file and its report, and gives the report's address. */
function report(name: string, content: string | Buffer, ...options: string[]): string {
  writeFileSync(join(scratch, name), content);
  assert.match(layerguard("report", name, "-o", `${name}.html`, ...options).stderr, /^wrote/);
  return pathToFileURL(join(scratch, `${name}.html`)).href;
}

async function open(t: TestContext, address: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await newPage(t, options);
  await page.goto(address);
  return page;
}

const region = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const layerCanvas = (page: Page) => region(page, "Toolpath").locator("canvas");
const showsLayer = (page: Page, layer: number) =>
  page.getByRole("heading", { name: `Layer ${layer}`, exact: true }).waitFor();
const showsPart = (page: Page) => region(page, "3D view").and(page.locator("[aria-busy=false]")).waitFor();

/** How many of a canvas's pixels have one of the style sheet's colours, or any colour at all. */
function pixelsOf(canvas: Locator, colour?: string): Promise<number> {
  return canvas.evaluate(async (source: HTMLCanvasElement, colour) => {
    // By then the page has drawn what it was about to.
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const pen = new OffscreenCanvas(source.width, source.height).getContext(
      "2d",
    ) as OffscreenCanvasRenderingContext2D;
    pen.drawImage(source, 0, 0);
    source.style.color = `var(--${colour})`;
    const wanted = getComputedStyle(source).color.match(/\d+/g)?.map(Number) ?? [];
    const { data } = pen.getImageData(0, 0, source.width, source.height);
    const matches = (at: number) =>
      wanted.every((channel, offset) => Math.abs(channel - data[at + offset]) < 12);
    return data.filter((alpha, at) => at % 4 === 3 && alpha > 0 && (!colour || matches(at - 3))).length;
  }, colour);
}

/** The bracket, with lines put in halfway through. */
function withLines(...inserted: string[]): { gcode: string; line: number } {
  const lines = CLEAN.split("\n");
  return { gcode: lines.toSpliced(4000, 0, ...inserted).join("\n"), line: 4001 };
}

const sabotaged = report("bracket-sabotaged.gcode", SABOTAGED);
const scan = JSON.parse(layerguard("scan", "--format", "jsonl", "bracket-sabotaged.gcode").stdout);
const findings: {
  layer: number;
  lines: number[];
  spans?: number[][];
  found: string;
  score: number;
  severity: string;
}[] = scan.findings;
const [worst] = findings.toSorted((a, b) => a.severity.localeCompare(b.severity) || b.score - a.score);

test("it opens on the worst finding, with the fault in view, and loads nothing else", async (t) => {
  const page = await newPage(t);
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  await page.goto(sabotaged);
  await showsLayer(page, worst.layer);
  assert.match(await page.getByRole("banner").innerText(), new RegExp(`^${scan.verdict}`, "i"));
  assert.ok((await region(page, "Findings").innerText()).includes(worst.found));
  for (const colour of ["blame", "glow", "line", "ghost"]) {
    assert.ok((await pixelsOf(layerCanvas(page), colour)) > 100, colour);
  }

  const first = region(page, "G-code").locator(`[data-line="${worst.lines[0]}"][data-mark=blamed] code`);
  assert.equal(await first.textContent(), SABOTAGED.split("\n")[worst.lines[0] - 1]);
  const marked = await page.locator("[data-mark=blamed] .line-number").allTextContents();
  const spans = worst.spans ?? [worst.lines];
  assert.ok(marked.every((line) => spans.some(([first, last]) => first <= +line && +line <= last)));

  await showsPart(page);
  const [solid, marks] = await region(page, "3D view").locator("canvas").all();
  assert.ok((await pixelsOf(solid)) > 5000);
  assert.ok((await pixelsOf(marks, "blame")) > 20);
  assert.deepEqual(requests, [sabotaged]);
  await assertAccessible(page);
  await screenshot(page, "report");
});

test("the pointer names the line whose move lies under it", async (t) => {
  const page = await open(t, sabotaged);
  await showsLayer(page, worst.layer);
  assert.ok((await pixelsOf(layerCanvas(page), "line")) > 0);
  const lines = SABOTAGED.split("\n");
  const box = await layerCanvas(page).boundingBox();
  assert.ok(box);
  await page.mouse.move(box.x + box.width / 2 + 12, box.y + box.height / 2 - 6);
  const readout = await page.locator(".readout").innerText();
  const [x, y, line] =
    readout
      .match(/X (\S+) +Y (\S+) · line (\d+)/)
      ?.slice(1)
      .map(Number) ?? assert.fail(readout);
  const ends = lines
    .slice(0, line)
    .flatMap((text) => [...text.matchAll(/^G[01] .*X(\S+) Y(\S+)/g)])
    .slice(-2);
  for (const [axis, value] of [x, y].entries()) {
    const [least, most] = ends.map((end) => Number(end[axis + 1])).sort((a, b) => a - b);
    assert.ok(least - 0.5 <= value && value <= most + 0.5, readout);
  }
});

test("the keyboard changes layer, zooms, pans, turns the part and returns to the finding", async (t) => {
  const page = await open(t, sabotaged);
  await page.getByRole("slider", { name: "Layer", exact: true }).press("End");
  await showsLayer(page, scan.layers - 1);
  assert.equal(await pixelsOf(layerCanvas(page), "blame"), 0);
  await layerCanvas(page).press("PageDown");
  await showsLayer(page, scan.layers - 2);
  await page.getByRole("slider", { name: "Fan by layer" }).press("Home");
  await showsLayer(page, 0);

  await region(page, "Findings").getByRole("button").first().press("Enter");
  await showsLayer(page, worst.layer);
  const near = await pixelsOf(layerCanvas(page), "glow");
  for (const key of "---") await layerCanvas(page).press(key);
  assert.ok((await pixelsOf(layerCanvas(page), "glow")) < near / 2);
  for (let presses = 0; presses < 12; presses++) await layerCanvas(page).press("ArrowLeft");
  assert.equal(await pixelsOf(layerCanvas(page), "glow"), 0);

  await showsPart(page);
  const [solid, marks] = await region(page, "3D view").locator("canvas").all();
  const before = await pixelsOf(solid);
  await marks.press("ArrowDown");
  assert.notEqual(await pixelsOf(solid), before);
});

test("the plots give each layer's settings, and a click goes to the layer", async (t) => {
  const page = await open(t, report("hot.gcode", withLines("M104 S233", "M140 S71", "M106 S51").gcode));
  const plot = (name: string) => page.getByRole("slider", { name: `${name} by layer` });
  const box = await plot("Thickness").boundingBox();
  assert.ok(box);
  await plot("Thickness").click({ position: { x: box.width - 4, y: 50 } });
  await showsLayer(page, scan.layers - 1);
  const values = ["Nozzle temperature", "Bed temperature", "Fan", "Thickness", "Flow"].map((name) =>
    plot(name).getAttribute("aria-valuetext"),
  );
  assert.match(
    (await Promise.all(values)).join("; "),
    /233 °C;.* 71 °C;.* 20 %;.* 0.2 mm;.* 3\d(\.\d)? mm\/m$/,
  );
});

test("names and G-code stay text, and secrets stay out", async (t) => {
  const markup = "</script><img src=x onerror=alert(1)><!--";
  const name = `"'><img src=x onerror=alert(1)>&amp;\u202e.gcode`;
  const { gcode, line } = withLines(
    `M117 ${markup}`,
    "; printhost_apikey = hunter2",
    'M587 S"net" P"hunter2"',
    "M502",
  );
  const page = await open(t, report(name, gcode));
  assert.equal(await page.locator(`[data-line="${line}"] code`).textContent(), `M117 ${markup}`);
  assert.equal(await page.locator("h1").textContent(), name.replace("\u202e", "\\u{202e}"));
  assert.equal(await page.locator("img").count(), 0);
  assert.match(
    await region(page, "G-code").innerText(),
    /printhost_apikey = \[withheld\][\s\S]*M587 \[withheld\]/,
  );
  assert.ok(!(await page.content()).includes("hunter2"));
});

test("a finding in the start code shows its rule and its line", async (t) => {
  const page = await open(t, report("reset.gcode", `M502\n${CLEAN}`));
  await showsLayer(page, 0);
  assert.match(
    await region(page, "Findings").innerText(),
    /Unsafe command[\s\S]*Outside any layer, line 1[\s\S]*Rule \S+\. \w+/,
  );
  assert.equal(await page.locator("[data-mark=blamed] code").textContent(), "M502");
});

test("a part on the watchlist is shown with its picture, and its name stays text", async (t) => {
  const name = "<img src=x onerror=alert(1)>";
  const list = ["--watchlist", "parts.watchlist"];
  layerguard("watchlist", "add", join(ROOT, "examples/bracket.gcode"), "--name", name, ...list);
  const page = await open(t, report("listed.gcode", CLEAN, ...list));
  const findings = region(page, "Findings");
  assert.match(await findings.innerText(), /Prohibited shape[\s\S]*<img src=x/);
  const picture = findings.getByRole("img", { name: "The part" });
  assert.ok((await picture.evaluate((image: HTMLImageElement) => image.naturalWidth)) >= 128);
  await showsPart(page);
  await assertAccessible(page);
  await screenshot(page, "report-shape");
});

test("a 3MF opens on its worst plate, and shows those that pass or cannot be read", async (t) => {
  const plates = [CLEAN, SABOTAGED, "G28\n"].map((gcode, place) =>
    ZipEntry.createSync(`Metadata/plate_${place + 1}.gcode`, Buffer.from(gcode)),
  );
  const page = await open(t, report("plates.3mf", Buffer.concat([...createZipArchiveSync(plates)])));
  await page.getByText("There is no toolpath to show").waitFor();
  await page.getByRole("button", { name: "Plate 1 Pass" }).click();
  await page.getByText("Nothing found").waitFor();
  assert.ok((await pixelsOf(layerCanvas(page), "line")) > 1000);
  assert.equal(await pixelsOf(layerCanvas(page), "blame"), 0);
  await page.getByRole("button", { name: "Plate 2" }).click();
  await showsLayer(page, worst.layer);
});

test("a file past the limit says what was thinned, at the top and on each layer", async (t) => {
  // Lines stand in for moves in the count, which makes a large file cheap.
  const page = await open(t, report("large.gcode", withLines(`M502${"\n;".repeat(1_200_000)}`).gcode));
  const notice = await page.getByText("too large to draw in full").innerText();
  assert.match(notice, /60 layers: 2 exact, 58 simplified.*Every blamed layer is exact/);
  assert.equal(await page.getByText("This layer is simplified").count(), 0);
  const before = await layerCanvas(page).boundingBox();
  await layerCanvas(page).press("PageUp");
  await page.getByText("This layer is simplified").waitFor();
  assert.ok((await pixelsOf(layerCanvas(page), "line")) > 1000);
  assert.equal((await layerCanvas(page).boundingBox())?.height, before?.height);
});

test("a spiral vase is shown turn by turn", async (t) => {
  const moves = Array.from({ length: 30 * 60 }, (_, move) => {
    const [x, y] = [Math.cos, Math.sin].map((wave) => (100 + 20 * wave((move * Math.PI) / 30)).toFixed(3));
    return `G1 X${x} Y${y} Z${(0.2 + move / 300).toFixed(3)} E0.07`;
  });
  const gcode = [
    "M109 S210",
    "M106 S255",
    "G28",
    "M83",
    "G1 X120 Y100 Z0.2",
    ...moves,
    "M104 S0",
    "M84",
    "",
  ].join("\n");
  const page = await open(t, report("vase.gcode", gcode));
  const last = Number(await page.getByRole("slider", { name: "Layer", exact: true }).getAttribute("max"));
  assert.ok(Math.abs(last - 29) <= 1, `${last}`);
  const drawn = await Promise.all(["line", "blame"].map((colour) => pixelsOf(layerCanvas(page), colour)));
  assert.ok(drawn[0] + drawn[1] > 1000);
});

test("with no WebGL, in a dark and narrow window, the layer and the findings are still there", async (t) => {
  const page = await newPage(t, { colorScheme: "dark", viewport: { width: 360, height: 740 } });
  await page.addInitScript(`{
    const { getContext } = HTMLCanvasElement.prototype;
    HTMLCanvasElement.prototype.getContext = function (kind) { return kind === "2d" ? getContext.call(this, kind) : null; };
  }`);
  await page.goto(sabotaged);
  await page.getByText("needs WebGL").waitFor();
  assert.ok((await pixelsOf(layerCanvas(page), "blame")) > 100);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  await assertAccessible(page);
  await screenshot(page, "report-narrow");
});

test("with no script, the verdict and its reasons are plain text", async (t) => {
  const page = await open(t, sabotaged, { javaScriptEnabled: false });
  assert.ok((await page.getByRole("listitem").first().innerText()).includes(worst.found));
});
