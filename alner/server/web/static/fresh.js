// Parts of a page that follow the server, and say so when they no longer do.

import { api } from "./api.js";
import { fill, h, keepFocus } from "./dom.js";
import { here } from "./paths.js";

const EVERY = 5000; // milliseconds
const TIMEOUT_SECONDS = 30;

/**
 * Fills an element from the API now, and again every few seconds for as long as it is in a visible page.
 * @param {Element} element
 * @param {string} path What is asked of the API.
 * @param {(reply: *) => *} render Gives the element's content.
 * @param {string} method
 * @returns {Promise<() => Promise<void>>} After the first filling: a function that fills it again at once.
 */
export async function keepFresh(element, path, render, method = "GET") {
  const warning = h("p.callout.warning", { role: "status" });
  let shown;
  let shownAt;

  async function update() {
    const reply = await api(method, path, undefined, TIMEOUT_SECONDS);
    // Redrawing what has not changed would take away the focus and the selection.
    if (JSON.stringify(reply) !== shown) {
      keepFocus(element);
      fill(element, render(reply));
    }
    shown = JSON.stringify(reply);
    shownAt = new Date();
    warning.remove();
    element.classList.remove("stale");
  }

  function warn(error) {
    const logIn = h("a", { href: `/login?next=${here()}` }, "Log in again");
    const cause = error.status === 401 ? ["Your login has ended. ", logIn, "."] : `${error.message} Trying again.`;
    element.prepend(fill(warning, `This has not been updated since ${shownAt.toLocaleTimeString()}. `, cause));
    element.classList.add("stale");
  }

  async function follow() {
    await new Promise((resolve) => setTimeout(resolve, EVERY));
    if (document.hidden) await new Promise((resolve) => addEventListener("visibilitychange", resolve, { once: true }));
    if (!element.isConnected) return;
    await update().catch(warn);
    follow();
  }

  await update();
  follow();
  return update;
}
