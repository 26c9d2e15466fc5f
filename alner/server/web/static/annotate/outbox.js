// An answer is kept in the browser until the server has it, and is sent again with the same key until it does.

import { api, get, me } from "../api.js";
import { h, notice } from "../dom.js";

const prefix = (project) => `alner-unsent/${project.id}/${me.name}/`;
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export async function send(project, number, answer) {
  const slot = prefix(project) + answer.key;
  localStorage.setItem(slot, JSON.stringify([number, answer]));
  for (let failures = 0; ; failures++) {
    try {
      const saved = await api("POST", `/projects/${project.id}/items/${number}/answers`, answer, 20);
      localStorage.removeItem(slot);
      if (failures) notice("Saved.");
      return saved;
    } catch (error) {
      const needsLogin = [401, 403].includes(error.status) && !(await isStillRefused(error));
      if (error.status >= 400 && error.status < 500 && !needsLogin) {
        localStorage.removeItem(slot);
        throw new Error(`Not saved. ${error.message}`);
      }
      const remedy =
        needsLogin && error.status === 401
          ? h("a", { href: `/login?next=${location.pathname}` }, "Log in again")
          : "Trying again";
      notice([`Not saved yet. ${error.message} `, remedy, "; this browser keeps your answer."], "problem");
      await pause(Math.min(2 ** failures, 10));
    }
  }
}

/** Unless the login has ended, or a new one has another CSRF token. */
async function isStillRefused(error) {
  const now = await get("/me").catch(() => null);
  if (now?.name !== me.name) return false;
  const isSame = now.csrf === me.csrf;
  me.csrf = now.csrf;
  return isSame && error.status === 403;
}

/** What a closed page left unsent. */
export async function sendLeftovers(project) {
  for (const slot of Object.keys(localStorage).filter((slot) => slot.startsWith(prefix(project)))) {
    await send(project, ...JSON.parse(localStorage.getItem(slot))).catch((error) => notice(error.message, "problem"));
  }
}
