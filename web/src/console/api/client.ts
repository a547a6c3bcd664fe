// Calls the service, and holds the session's key. The key is worth nothing without the session's cookie.

import { signal } from "@preact/signals";
import type { Calls } from "./messages.ts";

const API = "/console/api";
/** Names both the header and the stored item. */
const KEY = "layerguard-session";

/** In place of a key, when the service and not the user ended the last session. */
export const TURNED_AWAY = "";

export const sessionKey = signal(localStorage.getItem(KEY));

// Signing in or out holds in every tab.
addEventListener("storage", () => {
  sessionKey.value = localStorage.getItem(KEY);
});

export class ApiError extends Error {
  /** 0 when no answer came. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Asking again may help. */
export function isTransient(error: Error): boolean {
  return !(error instanceof ApiError) || [0, 429].includes(error.status) || error.status >= 500;
}

function unreachable(): ApiError {
  return new ApiError(0, "the service cannot be reached");
}

function refusal(key: string | null, status: number, body: { message?: string } | null): ApiError {
  if (status === 401 && key && key === localStorage.getItem(KEY)) endSession(TURNED_AWAY);
  // A proxy's own error has no message of ours.
  return new ApiError(status, body?.message ?? `the service answered with the status ${status}`);
}

/** Gives only a successful response. */
export async function post(name: string, body: object, signal?: AbortSignal): Promise<Response> {
  const key = sessionKey.peek();
  const headers = { "content-type": "application/json", [KEY]: key ?? "" };
  const request = fetch(`${API}/${name}`, { method: "POST", headers, body: JSON.stringify(body), signal });
  const response = await request.catch(() => Promise.reject(unreachable()));
  if (response.ok) return response;
  throw refusal(key, response.status, await response.json().catch(() => null));
}

export async function call<Name extends keyof Calls>(
  name: Name,
  request: Calls[Name][0],
  signal?: AbortSignal,
): Promise<Calls[Name][1]> {
  return (await post(name, request, signal)).json().catch(() => Promise.reject(unreachable()));
}

/** Not `fetch`, which reports no progress. The browser streams the file from disk. */
export function send<Reply>(
  path: string,
  file: Blob,
  onProgress: (sent: number) => void,
  signal: AbortSignal,
): Promise<Reply> {
  signal.throwIfAborted();
  const key = sessionKey.peek();
  const { promise, resolve, reject } = Promise.withResolvers<Reply>();
  const request = new XMLHttpRequest();
  request.open("POST", `${API}/${path}`);
  request.setRequestHeader(KEY, key ?? "");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  request.onloadend = () => {
    if (request.status === 200 && request.response) resolve(request.response);
    else reject(request.status === 0 ? unreachable() : refusal(key, request.status, request.response));
  };
  signal.addEventListener("abort", () => request.abort());
  request.send(file);
  return promise;
}

function keep(key: string | null): void {
  if (key === null) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, key);
  sessionKey.value = key;
}

/** Holds even if the service is away, since the cookie is useless once the key is gone. */
function endSession(trace: typeof TURNED_AWAY | null): void {
  call("sign-out", {}).catch(() => {});
  keep(trace);
}

export async function signIn(token: string): Promise<void> {
  keep((await call("sign-in", { token })).key);
}

export function signOut(): void {
  endSession(null);
}
