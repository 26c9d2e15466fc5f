import { h, notice } from "./dom.js";
import { address } from "./paths.js";

export const me = {};

/** An error has the response's `status`, which is 0 if there was none. */
async function request(method, path, body, seconds) {
  try {
    return await send(method, path, body, seconds);
  } catch (error) {
    if (error.status !== 403 || !(await takeOverNewLogin())) throw error;
    return send(method, path, body, seconds);
  }
}

/** Says whether the same person has logged in anew in another tab, and if so takes that login's CSRF token. */
async function takeOverNewLogin() {
  const current = await get("/me").catch(() => null);
  const isNew = current?.name === me.name && current?.csrf !== me.csrf;
  if (isNew) me.csrf = current.csrf;
  return isNew;
}

async function send(method, path, body, seconds) {
  const isForm = body instanceof FormData;
  const headers = { "X-CSRF-Token": me.csrf ?? "", ...(body && !isForm && { "Content-Type": "application/json" }) };
  const signal = seconds && AbortSignal.timeout(1000 * seconds);
  const response = await fetch(address(`/api${path}`), {
    method,
    headers,
    signal,
    body: isForm ? body : JSON.stringify(body),
  }).catch(() => {
    throw Object.assign(new Error("The server cannot be reached."), { status: 0 });
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server has a problem (${response.status}).` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function api(method, path, body, seconds) {
  const response = await request(method, path, body, seconds);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => api("GET", path);
export const post = (path, body) => api("POST", path, body);

/** Writes values as a query string, without the empty ones. */
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

export function upload(path, files) {
  const body = new FormData();
  for (const file of files) body.append("files", file, file.webkitRelativePath || file.name);
  return post(path, body);
}

export async function download(path) {
  const response = await request("GET", path);
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const warnings = JSON.parse(response.headers.get("X-Warnings"));
  notice([`Saved as ${name}.`, ...warnings.map((warning) => h("div", warning))], warnings.length ? "warning" : "fine");
}
