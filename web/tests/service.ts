// A real `layerguard serve` on a loopback port, for the console's tests.

import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { LAYERGUARD, ROOT } from "./harness.ts";

export const ADMIN_TOKEN = "first-admin-token-of-the-tests";
export const CLEAN = readFileSync(join(ROOT, "examples/bracket.gcode"), "utf8");
export const SABOTAGED = readFileSync(join(ROOT, "examples/bracket-sabotaged.gcode"), "utf8");

/** The clean example with a command in mid-print, as bytes that no other test has. */
export function withCommand(command: string): string {
  const middle = CLEAN.indexOf("\n", CLEAN.length / 2);
  return `${CLEAN.slice(0, middle)}\n${command}${CLEAN.slice(middle)}; ${randomUUID()}\n`;
}

export class Service {
  readonly folder = mkdtempSync(join(tmpdir(), "layerguard-console-"));
  url = "";
  log = "";
  #process?: ChildProcess;

  /** `settings` are lines of the configuration. */
  async start(settings: string[] = [], options: string[] = []): Promise<this> {
    this.write("service.toml", ["version = 1", ...settings].join("\n"));
    const args = [
      "serve",
      "--data",
      "data",
      "--config",
      "service.toml",
      "--listen",
      "127.0.0.1:0",
      ...options,
    ];
    // It ends with the tests, however they end.
    const process = spawn(
      "setpriv",
      ["--pdeathsig", "KILL", LAYERGUARD, ...args],
      this.#options(ADMIN_TOKEN),
    );
    this.#process = process;
    process.stderr.on("data", (text) => {
      this.log += text;
    });
    const { value: line } = await createInterface(process.stdout)[Symbol.asyncIterator]().next();
    this.url =
      line?.match(/^listening on (.+)/)?.[1] ?? assert.fail(`the service did not start: ${this.log}`);
    return this;
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    if (this.#process?.kill(signal)) await once(this.#process, "close");
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.folder, { recursive: true });
  }

  write(name: string, content: string): string {
    writeFileSync(join(this.folder, name), content);
    return name;
  }

  /** The command's output. A flagged file is no failure. */
  run(args: string[], token = ADMIN_TOKEN): Promise<string> {
    const { promise, resolve, reject } = Promise.withResolvers<string>();
    execFile(LAYERGUARD, args, this.#options(token), (error, stdout) =>
      error && error.code !== 1 ? reject(error) : resolve(stdout),
    );
    return promise;
  }

  /** The secret of a new token. */
  async token(name: string, roles: string, ...printers: string[]): Promise<string> {
    const confinement = printers.flatMap((printer) => ["--printer", printer]);
    return (await this.run(["admin", "token", "create", name, "--role", roles, ...confinement])).trim();
  }

  /** The id of a new job. */
  async submit(name: string, content: string, options: string[] = [], token = ADMIN_TOKEN): Promise<string> {
    const args = ["submit", "--format", "jsonl", ...options, "--", this.write(name, content)];
    return JSON.parse(await this.run(args, token)).job_id;
  }

  #options(token: string) {
    const { PATH, HOME } = process.env;
    return {
      cwd: this.folder,
      env: {
        PATH,
        HOME,
        AWS_EC2_METADATA_DISABLED: "true",
        LAYERGUARD_TOKEN: token,
        LAYERGUARD_SERVER: this.url,
      },
    };
  }
}
