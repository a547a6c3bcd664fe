// The console's calls, as anything but its own pages would make them.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { after, test } from "node:test";
import { ADMIN_TOKEN, CLEAN, Service } from "./service.ts";

const LIMIT_BYTES = 1_000_000;
const service = await new Service().start(
  [`limits.upload_bytes = ${LIMIT_BYTES}`, 'limits.upload_stall = "2s"'],
  ["--no-worker"],
);
after(() => service.remove());

type Headers = Record<string, string>;

function open(name: string, headers: Headers, url = service.url, options: https.RequestOptions = {}) {
  const client = url.startsWith("https") ? https : http;
  const request = client.request(`${url}/console/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    agent: false,
    ...options,
  });
  const reply = once(request, "response").then(async ([response]) => {
    const { statusCode, headers } = response as http.IncomingMessage;
    return { status: statusCode, headers, body: await text(response) };
  });
  return { request, reply };
}

function post(name: string, body: object | string, ...rest: [Headers, string?, https.RequestOptions?]) {
  const { request, reply } = open(name, ...rest);
  request.end(typeof body === "string" ? body : JSON.stringify(body));
  return reply;
}

async function signIn(token: string, url = service.url) {
  const { headers, body } = await post("sign-in", { token }, {}, url);
  return {
    cookie: headers["set-cookie"]?.[0].split(";")[0] ?? "",
    "layerguard-session": JSON.parse(body).key,
  };
}

function upload(name: string, content: string, size = content.length): string {
  return `upload?${new URLSearchParams({ name, size: `${size}`, sha256: hash("sha256", content) })}`;
}

const admin = await signIn(ADMIN_TOKEN);

async function jobsNamed(name: string): Promise<number> {
  return JSON.parse((await post("ListJobs", { filter: { fileNameContains: name } }, admin)).body).jobs.length;
}

test("every call needs both halves of a session, under any host name", async () => {
  const { cookie, "layerguard-session": key } = admin;
  const other = await signIn(ADMIN_TOKEN);
  const halves: Headers[] = [
    {},
    { cookie },
    { "layerguard-session": key },
    { cookie, "layerguard-session": other["layerguard-session"] },
    // What a page sends whose own name now leads to this address: the browser gives it no cookie of ours.
    { host: "rebound.invalid", origin: "http://rebound.invalid" },
  ];
  const calls = [
    "session",
    "changes",
    "view",
    "sql",
    "csv",
    "ListJobs",
    "CancelJob",
    "Decide",
    upload("a", "{}"),
  ];
  for (const name of calls) {
    for (const headers of halves) assert.equal((await post(name, {}, headers)).status, 401, name);
  }
  assert.equal((await post("session", {}, { ...admin, cookie: `print-host=\xe9; ${cookie}` })).status, 200);
});

test("a call from another site changes nothing, even with a session", async () => {
  const elsewhere: Headers[] = [
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
  ];
  for (const headers of elsewhere) {
    assert.equal((await post(upload("forged", "G28"), "G28", { ...admin, ...headers })).status, 403);
    assert.equal((await post("sign-in", { token: ADMIN_TOKEN }, headers)).status, 403);
    assert.equal((await post("sign-out", {}, { ...admin, ...headers })).status, 403);
  }
  assert.equal(await jobsNamed("forged"), 0);
  assert.equal((await post(upload("forged", "G28"), "G28", { ...admin, origin: service.url })).status, 200);
  assert.equal(await jobsNamed("forged"), 1);
});

test("a session reaches neither tokens nor raw uploads, and keeps to its roles", async () => {
  for (const name of ["CreateToken", "ReadUpload"]) assert.equal((await post(name, {}, admin)).status, 404);
  const reader = await signIn(await service.token("reader", "read"));
  assert.equal((await post(upload("a", "G28"), "G28", reader)).status, 403);
  assert.equal((await post("Decide", {}, reader)).status, 403);
  await service.run(["admin", "token", "revoke", "reader"]);
  assert.equal((await post("ListJobs", {}, reader)).status, 401);
});

test("an upload that is too large, cut short, changed or stalled makes no job", async () => {
  const cause = async (reply: Promise<{ body: string }>) => JSON.parse((await reply).body).cause;
  const unfinished = (size: number) => {
    const { request, reply } = open(upload("bad", CLEAN, size), { ...admin, "content-length": `${size}` });
    request.write("G28\n");
    return reply.finally(() => request.destroy());
  };
  // These two are answered although their bodies never end.
  assert.equal(await cause(unfinished(LIMIT_BYTES + 1)), "upload_too_large");
  assert.equal(await cause(unfinished(CLEAN.length)), "upload_stalled");
  assert.equal(await cause(post(upload("bad", CLEAN), CLEAN.slice(1), admin)), "size_mismatch");
  assert.equal(await cause(post(upload("bad", "G28"), "G28\nM502", admin)), "size_mismatch");
  assert.equal(await cause(post(upload("bad", "G28"), "G29", admin)), "sha256_mismatch");
  assert.equal(await cause(post("upload?name=bad", "G28", admin)), "invalid_request");
  assert.equal(await jobsNamed("bad"), 0);
});

test("a long result is cut on the page and whole in the export, which breaks off if the query fails", async () => {
  const query = "SELECT value, NULL AS nothing FROM range(20000)";
  const { rows, hasMore } = JSON.parse((await post("sql", { query }, admin)).body);
  assert.deepEqual([rows.length, rows[0][1], hasMore], [1000, null, true]);
  assert.equal((await post("csv", { query }, admin)).body.split("\n").length, 20_002);
  assert.equal((await post("csv", { query: "SELECT file_name FROM jobs" }, admin)).body, "file_name\n");

  const failing = post("csv", { query: "SELECT 1 / (value - 199999) FROM range(200000)" }, admin);
  assert.notEqual(await failing.then(({ status }) => status, String), 200);
});

test("pages are cached until they change, and other paths are not found", async () => {
  const page = await fetch(`${service.url}/jobs/any`);
  assert.match(page.headers.get("content-security-policy") ?? "", /default-src 'none'/);
  const again = await fetch(page.url, { headers: { "if-none-match": page.headers.get("etag") ?? "" } });
  assert.deepEqual([page.status, again.status], [200, 304]);
  assert.equal((await fetch(`${service.url}/api/version`)).status, 404);
});

test("TLS serves a client that speaks only HTTP/1.1, and makes the cookie secure", async (t) => {
  const secured = new Service();
  t.after(() => secured.remove());
  const certify = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost
                   -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem`;
  execFileSync("openssl", certify.split(/\s+/), { cwd: secured.folder, stdio: "pipe" });
  const { url } = await secured.start(
    ['tls = { certificate = "certificate.pem", key = "key.pem" }'],
    ["--no-worker"],
  );
  await assert.rejects(post("sign-in", {}, {}, url.replace("https", "http")));

  const trust = { ca: readFileSync(join(secured.folder, "certificate.pem")), ALPNProtocols: ["http/1.1"] };
  const { headers } = await post("sign-in", { token: ADMIN_TOKEN }, { origin: url }, url, trust);
  assert.match(headers["set-cookie"]?.[0] ?? "", /; HttpOnly; SameSite=Strict; Secure$/);
});

test("the stream reports a new job, and does not hold up a shutdown", { timeout: 60_000 }, async (t) => {
  const draining = await new Service().start(['drain_timeout = "1h"'], ["--no-worker"]);
  t.after(() => draining.remove());
  const headers = await signIn(ADMIN_TOKEN, draining.url);
  const { body } = await fetch(`${draining.url}/console/api/changes`, { method: "POST", headers });
  await draining.submit("a.gcode", "G28", ["--no-wait"]);
  let stopped: Promise<void> | undefined;
  for await (const signs of body?.pipeThrough(new TextDecoderStream()) ?? []) {
    if (signs.includes("!")) stopped ??= draining.stop("SIGTERM");
  }
  await stopped;
  assert.match(draining.log, /coordinator stopped/);
});
