// Takes files from the user's disk to their verdicts. It goes on while the user looks at other pages.

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { type Signal, signal } from "@preact/signals";
import { bytes } from "../shared/format.ts";
import { announceChange, nextChange, pause } from "./api/changes.ts";
import { call, isTransient, send, sessionKey } from "./api/client.ts";
import type { Job } from "./api/messages.ts";
import { hasEnded } from "./job.ts";

/** Leaves the pages some of the browser's six connections. */
const AT_ONCE = 2;
const SLICE_BYTES = 2 << 20;
/** Jobs end roughly in order, so only the first few are asked about. */
const FOLLOWED_JOBS = 8;
const REST_MS = 300;
const POLL_MS = 700;

export type Stage =
  | { name: "waiting" }
  | { name: "reading" | "sending"; doneBytes: number }
  | { name: "stored"; job: Job }
  | { name: "failed"; reason: string; mayRetry: boolean };

export interface Destination {
  printer: string;
  order: string;
}

export interface Upload extends Destination {
  /** The same for every try, so that the file becomes one job. */
  key: string;
  file: File;
  stage: Signal<Stage>;
  transfer?: AbortController;
}

/** Oldest first. */
export const uploads = signal<Upload[]>([]);
/** What the user last chose. */
export const chosen = signal<Partial<Destination>>({});

function isMoving({ stage }: Upload): boolean {
  return stage.value.name === "reading" || stage.value.name === "sending";
}

export function isUnsent(upload: Upload): boolean {
  return upload.stage.value.name === "waiting" || isMoving(upload);
}

export function isSettled({ stage: { value } }: Upload): boolean {
  return value.name === "failed" || (value.name === "stored" && hasEnded(value.job));
}

export function add(files: Iterable<File>, destination: Destination, limitBytes: number): void {
  const added = Array.from(files, (file) => {
    const reason = `The file is larger than the service's limit of ${bytes(limitBytes)}`;
    const stage: Stage =
      file.size > limitBytes ? { name: "failed", reason, mayRetry: false } : { name: "waiting" };
    return { ...destination, key: `console-${bytesToHex(randomBytes(16))}`, file, stage: signal(stage) };
  });
  uploads.value = [...uploads.value, ...added];
  startNext();
}

export function retry(upload: Upload): void {
  upload.stage.value = { name: "waiting" };
  startNext();
}

export function stop(upload: Upload): void {
  upload.transfer?.abort();
  upload.stage.value = { name: "failed", reason: "You stopped the upload", mayRetry: true };
}

export function clearSettled(): void {
  uploads.value = uploads.value.filter((upload) => !isSettled(upload));
}

function startNext(): void {
  const free = Math.max(0, AT_ONCE - uploads.value.filter(isMoving).length);
  for (const upload of uploads.value.filter(({ stage }) => stage.value.name === "waiting").slice(0, free)) {
    transfer(upload).then(startNext);
  }
}

async function transfer(upload: Upload): Promise<void> {
  const { file, key, printer, order, stage } = upload;
  upload.transfer = new AbortController();
  const { signal } = upload.transfer;
  const show = (now: Stage) => {
    if (!signal.aborted) stage.value = now;
  };
  try {
    const digest = await hash(file, (doneBytes) => show({ name: "reading", doneBytes }), signal);
    const header = { name: file.name, size: `${file.size}`, sha256: digest, key, printer, order };
    const onProgress = (doneBytes: number) => show({ name: "sending", doneBytes });
    onProgress(0);
    const { job } = await send<{ job: Job }>(
      `upload?${new URLSearchParams(header)}`,
      file,
      onProgress,
      signal,
    );
    show({ name: "stored", job });
    announceChange();
  } catch (cause) {
    const isUnreadable = cause instanceof DOMException;
    const reason = isUnreadable
      ? "It cannot be read: it is a folder, or it has changed"
      : (cause as Error).message;
    show({ name: "failed", reason, mayRetry: !isUnreadable && isTransient(cause as Error) });
  }
}

/** The browser's own SHA-256 needs the whole file in memory, and is missing on plain HTTP. */
async function hash(file: File, onProgress: (read: number) => void, signal: AbortSignal): Promise<string> {
  const hasher = sha256.create();
  for (let start = 0; start <= file.size; start += SLICE_BYTES) {
    onProgress(start);
    hasher.update(new Uint8Array(await file.slice(start, start + SLICE_BYTES).arrayBuffer()));
    signal.throwIfAborted();
  }
  return bytesToHex(hasher.digest());
}

export async function followJobs(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const open = uploads.value.filter((upload) => !isSettled(upload) && !isUnsent(upload));
    // A token that may only submit hears of no changes.
    const change = nextChange(signal, open.length > 0 ? POLL_MS : undefined);
    const followed = open.slice(0, FOLLOWED_JOBS);
    for (const { stage } of followed) {
      if (stage.value.name !== "stored") continue;
      const reply = await call("GetJob", { jobId: stage.value.job.id }, signal).catch(() => null);
      if (reply) stage.value = { name: "stored", job: reply.job };
    }
    await pause(REST_MS, signal);
    if (!followed.some(isSettled)) await change;
  }
}

// The next user must neither see these files nor send them.
sessionKey.subscribe(() => {
  for (const upload of uploads.peek()) upload.transfer?.abort();
  uploads.value = [];
  chosen.value = {};
});

addEventListener("beforeunload", (event) => {
  if (uploads.value.some(isUnsent)) event.preventDefault();
});
