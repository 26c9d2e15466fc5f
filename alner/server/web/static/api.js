import { h, notice, progressBar, whileWaiting } from "./dom.js";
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
  const url = address(`/api${path}`);
  const sending = isForm
    ? sendFiles(url, headers, body)
    : fetch(url, { method, headers, signal, body: JSON.stringify(body) });
  const response = await sending.catch(() => {
    throw Object.assign(new Error("The server cannot be reached."), { status: 0 });
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: `The server has a problem (${response.status}).` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

/** Posts as `fetch` would, which cannot tell how much has been sent. */
function sendFiles(url, headers, body) {
  const request = new XMLHttpRequest();
  const bar = document.querySelector("#notice.busy progress");
  request.upload.onprogress = ({ loaded, total }) => bar?.setAttribute("value", loaded / total);
  request.upload.onload = () => bar?.removeAttribute("value");
  request.open("POST", url);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  return new Promise((resolve, reject) => {
    request.onload = () => resolve(new Response(request.responseText || null, { status: request.status }));
    request.onerror = reject;
    request.send(body);
  });
}

export async function api(method, path, body, seconds) {
  const response = await request(method, path, body, seconds);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => api("GET", path);
export const post = (path, body) => api("POST", path, body);

/** Writes values as a query string, without the empty ones. */
export const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

/** Sends files, and shows how far that has come. A file that was dropped with its folder has a `path`. */
export function upload(path, files) {
  const body = new FormData();
  for (const file of files) body.append("files", file, file.path || file.webkitRelativePath || file.name);
  notice(["Sending and reading. ", progressBar("Sending")], "busy");
  return post(path, body).finally(() => notice(null));
}

export async function download(path) {
  const response = await whileWaiting("Preparing the download, which can take minutes.", request("GET", path));
  const name = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const warnings = JSON.parse(response.headers.get("X-Warnings"));
  notice([`Saved as ${name}.`, ...warnings.map((warning) => h("div", warning))], warnings.length ? "warning" : "fine");
}
