// The console in Chromium, against a real service.

import assert from "node:assert/strict";
import { once } from "node:events";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import http from "node:http";
import net, { type AddressInfo } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { after, type TestContext, test } from "node:test";
import type { Locator, Page } from "playwright-core";
import { EXAMPLES, TABLES } from "../src/console/examples.ts";
import { assertAccessible, newPage, screenshot } from "./harness.ts";
import { ADMIN_TOKEN, CLEAN, SABOTAGED, Service, withCommand } from "./service.ts";

const FLAGGED = "M92 E80";
const BLOCKED = "M502";
const MARKUP = '=1+1 <img src=x onerror="alert(1)">';

/** Listens on a port that the system chooses, until the test file ends. */
async function listen(server: net.Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const printHost = await listen(
  http.createServer((request, response) => {
    request.resume().on("end", () => response.writeHead(201).end('{"done": true}'));
  }),
);
const service = await new Service().start([
  "limits.upload_bytes = 1_000_000",
  `gateway.printers.north = { host = "octoprint", url = "${printHost}", api_key = "key" }`,
]);
after(() => service.remove());
for (const printer of ["north", "south"]) await service.run(["admin", "printer", "set", printer]);
const reviewer = await service.token("reviewer", "review");

async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await button(page, "Sign out").waitFor();
}

async function visit(t: TestContext, path: string, token = ADMIN_TOKEN, url = service.url): Promise<Page> {
  const page = await newPage(t, { reducedMotion: "reduce" });
  await page.goto(url + path);
  await signIn(page, token);
  return page;
}

function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

function row(page: Page, ...texts: (string | RegExp)[]): Locator {
  return texts.reduce((rows, hasText) => rows.filter({ hasText }), page.locator("tbody tr"));
}

async function waitForRows(page: Page, amount: number): Promise<void> {
  await page.locator(`tbody tr:nth-child(${amount}):last-child`).waitFor();
}

async function check(page: Page, name: string): Promise<void> {
  await assertAccessible(page);
  await screenshot(page, `console-${name}`);
}

/** Presses Tab until `target` has the focus. */
async function tabTo(target: Locator): Promise<void> {
  await target.waitFor();
  for (
    let presses = 0;
    !(await target.evaluate((element) => element === document.activeElement));
    presses++
  ) {
    assert.ok(presses < 60, "the keyboard does not reach it");
    await target.page().keyboard.press("Tab");
  }
}

test("a session hides its token, holds in every tab, and ends at sign-out or revocation", async (t) => {
  const token = await service.token("visitor", "read");
  const page = await newPage(t);
  const addresses: string[] = [];
  page.on("request", (request) => addresses.push(request.url()));
  await page.goto(service.url);
  await page.getByLabel("Token").fill("wrong");
  await button(page, "Sign in").click();
  await page.getByRole("alert").getByText("unknown or revoked").waitFor();
  await check(page, "sign-in");

  await signIn(page, ` ${token} `);
  await page.getByText("No jobs yet").waitFor();
  await check(page, "empty");
  const cookies = await page.context().cookies();
  assert.deepEqual(
    cookies.map(({ httpOnly, sameSite }) => [httpOnly, sameSite]),
    [[true, "Strict"]],
  );
  const seen = JSON.stringify([
    await page.context().storageState(),
    addresses,
    await page.content(),
    service.log,
  ]);
  for (const form of [token, Buffer.from(token).toString("hex")]) assert.ok(!seen.includes(form));
  assert.ok(addresses.every((address) => address.startsWith(service.url)));

  const tab = await page.context().newPage();
  await tab.goto(`${service.url}/status`);
  await Promise.all([tab.waitForResponse(/sign-out/), button(tab, "Sign out").click()]);
  await button(page, "Sign in").waitFor();
  assert.deepEqual(await page.context().cookies(), []);

  await signIn(page, token);
  await service.run(["admin", "token", "revoke", "visitor"]);
  // Spares the wait for an idle page's next call.
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await page.getByText("its token was revoked").waitFor();
});

test("dropped and chosen files get their verdicts, with their printer and order", async (t) => {
  const page = await visit(t, "/", await service.token("operator", "submit"));
  await page.getByLabel("Printer").selectOption("south");
  await page.getByLabel("Order").fill("PO-7");
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const [name, content] of Object.entries(files)) transfer.items.add(new File([content], name));
      return transfer;
    },
    { "bracket.gcode": CLEAN, "reset.gcode": withCommand(BLOCKED), "huge.gcode": ";".repeat(1_000_001) },
  );
  await page.dispatchEvent("h1", "dragenter", { dataTransfer });
  await page.getByText("Printer: south · Order: PO-7").waitFor();
  await page.dispatchEvent("h1", "drop", { dataTransfer });
  await page.getByText("3 of 3 done").waitFor();
  await row(page, "bracket.gcode", "Pass").waitFor();
  await row(page, "reset.gcode", "Block", "M502").waitFor();
  await row(page, "huge.gcode", "Not scanned", "limit of 1 MB").waitFor();

  // The service stores this one, and its answer is lost.
  const answered = Promise.withResolvers<void>();
  const loseAnswer: Parameters<Page["route"]>[1] = async (route) => {
    await route.fetch({ postData: "" });
    await answered.promise;
    await route.abort();
  };
  await page.route(/upload/, loseAnswer, { times: 1 });
  page.once("filechooser", (picker) =>
    picker.setFiles({ name: "empty.gcode", mimeType: "text/plain", buffer: Buffer.alloc(0) }),
  );
  await tabTo(button(page, "Choose files"));
  await page.keyboard.press("Enter");
  await row(page, "empty.gcode").getByRole("progressbar").waitFor();
  await check(page, "scan");
  answered.resolve();
  await button(row(page, "cannot be reached"), "Try again").click();
  await row(page, "empty.gcode", "Error").waitFor();

  const query = "SELECT file_name, printer FROM jobs WHERE order_id = 'PO-7' ORDER BY 1";
  const jobs = await service.run(["sql", query, "--format", "csv"]);
  assert.equal(jobs, "file_name,printer\nbracket.gcode,south\nempty.gcode,south\nreset.gcode,south\n");
});

test("a job's page shows the viewer, and none of the file's secrets", async (t) => {
  const content = SABOTAGED.replaceAll("\n", "\n; printhost_apikey = hunter2\n");
  const id = await service.submit("sabotaged.gcode", content);
  const page = await visit(t, `/jobs/${id}`, await service.token("reader", "read"));
  await page.getByText("Not cleared to print.").waitFor();
  await page.locator(".viewer canvas").first().waitFor();
  await page.locator(".viewer").getByText(/G1 X/).first().waitFor();
  assert.ok(!(await page.content()).includes("hunter2"));
  assert.equal(await button(page, "Reject").count(), 0);
  await check(page, "job");

  // Other bytes are never drawn under this job's findings.
  const uploads = globSync(join(service.folder, "data/store/uploads/*"));
  const stored = uploads.find((path) => readFileSync(path, "utf8") === content) ?? assert.fail("not stored");
  writeFileSync(stored, content.replace("G1 X", "G0 X"));
  await page.reload();
  await page.getByRole("alert").getByText("not the file that was scanned").waitFor();
  await page
    .getByRole("region", { name: "Findings" })
    .getByText(/layer \d+/)
    .first()
    .waitFor();

  await page.goto(`${service.url}/jobs/none`);
  await page.getByRole("alert").getByText(/job/).waitFor();
});

test("a reviewer releases by keyboard, sees the delivery, revokes and rejects", async (t) => {
  const form = new FormData();
  form.set("file", new File([withCommand(FLAGGED)], "hinge.gcode"));
  const headers = { "x-api-key": await service.token("slicer", "submit") };
  const held = await fetch(`${service.url}/printers/north/api/files/local`, {
    method: "POST",
    headers,
    body: form,
  });
  assert.ok(!held.ok);

  const page = await visit(t, "/review", reviewer);
  const dialog = page.getByRole("dialog");
  await tabTo(button(row(page, "hinge.gcode"), "Release"));
  await check(page, "review");
  await page.keyboard.press("Enter");
  await dialog.getByText(/M92/).waitFor();
  await page.keyboard.press("Space");
  await page.keyboard.press("Tab");
  await page.keyboard.type("Calibrated on purpose");
  await check(page, "decide");
  await tabTo(button(dialog, "Release"));
  await page.keyboard.press("Enter");
  await row(page, "hinge.gcode").waitFor({ state: "detached" });

  await page.getByRole("link", { name: "Released" }).click();
  await row(page, "by reviewer as a true alarm", "Calibrated on purpose").getByRole("link").click();
  await page.getByText("Cleared to print. A reviewer released").waitFor();
  const delivery = page.getByRole("region", { name: "Deliveries" }).getByRole("listitem");
  await delivery.filter({ hasText: /Delivered.*OctoPrint after a release.*was not started/ }).waitFor();

  await button(page, "Revoke").click();
  await dialog.getByLabel("Reason").fill(" ");
  await button(dialog, "Revoke").click();
  await dialog
    .getByRole("alert")
    .getByText(/reason/i)
    .waitFor();
  await dialog.getByLabel("Reason").fill("Wrong printer");
  await button(dialog, "Revoke").click();
  await page.getByText("Not cleared to print.").waitFor();

  await button(page, "Reject").click();
  await dialog.getByLabel("False alarm").check();
  await dialog.getByLabel("Reason").fill(MARKUP);
  await button(dialog, "Reject").click();
  const decisions = page.getByRole("region", { name: "Decisions" });
  await decisions.getByText(MARKUP).waitFor();
  assert.deepEqual(await decisions.locator(".badge").allTextContents(), ["Rejected", "Revoked", "Released"]);
  await check(page, "decided");
});

test("a fault in every layer hides no other from a reviewer", async (t) => {
  const everywhere = CLEAN.replaceAll(";LAYER_CHANGE", `${BLOCKED}\n;LAYER_CHANGE`);
  await service.submit("cut.gcode", everywhere.slice(0, everywhere.length / 2));

  const page = await visit(t, "/review", reviewer);
  const dialog = page.getByRole("dialog");
  await button(row(page, "cut.gcode"), "Release").click();
  await dialog.getByText("File cut short").waitFor();
  assert.equal(await dialog.getByText("Unsafe command").count(), 1);
  await dialog.getByText(/and \d+ more findings/).waitFor();
});

test("pages keep to the token's roles and printers", async (t) => {
  const token = await service.token("south-desk", "submit,review", "south");
  await service.submit("own.gcode", withCommand(FLAGGED), ["--printer", "south"], token);
  const foreign = await service.submit("foreign.gcode", withCommand(FLAGGED), ["--printer", "north"]);
  const page = await visit(t, "/review", token);
  assert.ok(await button(row(page, "own.gcode", "cannot release your own"), "Release").isDisabled());
  assert.equal(await row(page, "north").count(), 0);
  const sections = page.getByRole("navigation", { name: "Sections" }).getByRole("link");
  assert.match((await sections.allTextContents()).join(), /^Jobs,Scan,Review[^,]*$/);

  await sections.getByText("Scan").click();
  await button(page, "Choose files").waitFor();
  assert.deepEqual(await page.locator("option").allTextContents(), ["south"]);
  await page.goto(`${service.url}/sql`);
  await page.getByText("It needs the role read.").waitFor();
  await page.goto(`${service.url}/jobs/${foreign}`);
  await page.getByRole("alert").waitFor();
  assert.ok(!(await page.content()).includes("foreign.gcode"));
});

test("names, orders and labels stay text in lists, job pages, results and CSV", async (t) => {
  const options = ["--order-id", MARKUP, "--label", `<b>=${MARKUP}`];
  await service.submit(`${MARKUP}\u202e.gcode`, CLEAN, options);
  const page = await visit(t, "/jobs");
  const shown = `${MARKUP}\\u{202e}.gcode`;
  await page.getByRole("link", { name: shown }).waitFor();
  await check(page, "jobs");
  await page.getByRole("link", { name: shown }).click();
  await page.getByRole("heading", { name: shown }).waitFor();
  await page.getByRole("link", { name: `<b>=${MARKUP}` }).click();
  await waitForRows(page, 1);

  await page.getByRole("link", { name: "SQL" }).click();
  await page
    .getByLabel("Query")
    .fill(`SELECT order_id AS "@<i>", -1 AS n FROM jobs WHERE order_id LIKE '=%'`);
  await page.keyboard.press("Control+Enter");
  await page.getByRole("cell", { name: MARKUP }).waitFor();
  assert.equal(await page.locator("img, th i").count(), 0);
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  assert.equal(
    readFileSync(await download.path(), "utf8"),
    `'@<i>,n\n"'${MARKUP.replaceAll('"', '""')}",-1\n`,
  );
});

test("the SQL page runs its examples, explains a mistake and does not run a link", async (t) => {
  const page = await visit(t, "/sql?q=SELECT+verdic+FROM+jobs");
  await page.getByText("Nothing has run yet").waitFor();
  await button(page, "Run").click();
  await page
    .getByRole("alert")
    .getByText(/No field named verdic/)
    .waitFor();
  for (const name of [...TABLES, ...EXAMPLES.map(({ name }) => name).toReversed()]) {
    const [response] = await Promise.all([page.waitForResponse(/api\/sql/), button(page, name).click()]);
    assert.equal(response.status(), 200, await response.text());
  }
  await page.getByRole("columnheader", { name: "verdict" }).waitFor();
  await check(page, "sql");

  await page.getByLabel("Query").fill("SELECT 'a draft'");
  await button(page, EXAMPLES[1].name).click();
  await page.goBack();
  await page.waitForFunction(() => document.querySelector("textarea")?.value === "SELECT 'a draft'");

  await page.getByRole("link", { name: "Status" }).click();
  await row(page, "cpu").waitFor();
  await check(page, "status");
});

test("the list is live, and keeps its filter and page through a restart", async (t) => {
  const restarted = await new Service().start([], ["--no-worker"]);
  t.after(() => restarted.remove());
  const balancer = net.createServer((near) => {
    pipeline(near, net.connect(Number(new URL(restarted.url).port), "127.0.0.1"), near, () => {});
  });
  mkdirSync(join(restarted.folder, "batch"));
  for (let part = 0; part < 52; part++) restarted.write(`batch/part-${part}.gcode`, `G28 ; ${part}`);
  await restarted.submit("other.gcode", "G28", ["--no-wait"]);

  const page = await visit(t, "/jobs", ADMIN_TOKEN, await listen(balancer));
  await page.getByLabel("File name").pressSequentially("PART");
  await page.getByLabel("Status").selectOption("Queued");
  await page.getByText("No job matches").waitFor();
  await restarted.run(["submit", "batch", "--no-wait"]);
  await page.getByRole("link", { name: "Next" }).click();
  await waitForRows(page, 2);

  await restarted.stop();
  await page.getByText("Reconnecting").waitFor();
  const address = await row(page).getByRole("link").first().getAttribute("href");
  await restarted.start([], ["--no-worker"]);
  await restarted.submit("part-late.gcode", "G28 ; late", ["--no-wait"]);
  await page.getByText("Live", { exact: true }).waitFor();
  await restarted.run(["job", "cancel", address?.split("/").at(-1) ?? ""]);
  await waitForRows(page, 1);
  await page.reload();
  await waitForRows(page, 1);
  await page.getByRole("link", { name: "Previous" }).click();
  await page.getByRole("link", { name: "part-late.gcode" }).click();
  await page.getByText("Waiting for a worker").waitFor();
  await button(page, "Cancel job").click();
  await page.getByText("The job was cancelled").waitFor();

  await page.getByRole("link", { name: "Status" }).click();
  await page.getByRole("link", { name: "Queued 52" }).waitFor();
  await page.getByText("there is no worker to scan them").waitFor();
});

test("a page on another port can neither frame the console nor use its cookie", async (t) => {
  const neighbour = await listen(http.createServer((_, response) => response.end("<!doctype html>")));
  const signedIn = await visit(t, "/jobs");
  const page = await signedIn.context().newPage();
  await page.goto(neighbour);
  const refusal = page.waitForEvent("console", (message) => message.text().includes("frame-ancestors"));
  await page.setContent(`<iframe src="${service.url}/review"></iframe>`);
  await refusal;

  await page.setContent(
    `<form method="post" action="${service.url}/console/api/sign-out"><button>Go</button></form>`,
  );
  const [response] = await Promise.all([page.waitForResponse(/sign-out/), button(page, "Go").click()]);
  assert.equal(response.status(), 403);
  await signedIn.reload();
  await button(signedIn, "Sign out").waitFor();
});
