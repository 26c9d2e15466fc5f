// The page on which people annotate. It connects the editor's state with the server, the screen and the keyboard.

import { api, get, me, post } from "../api.js";
import { ask, forgetProblem, guarded, h, notice } from "../dom.js";
import { go, here } from "../paths.js";
import { commandsOf, SUGGESTIONS_SETTING } from "./commands.js";
import { Editor } from "./editor.js";
import { commandOf } from "./keys.js";
import { Outbox } from "./outbox.js";
import { listenToPointer } from "./pointer.js";
import { startStopwatch } from "./stopwatch.js";
import { View } from "./view.js";

const RENEWAL_MILLISECONDS = 5 * 60_000;
const CATCH_UP_MILLISECONDS = 2000;
const SAVE_TIMEOUT_SECONDS = 20;

/** Shows the editor in `main`, on what the address asks for (see `Editor.start`). */
export async function show(main, project) {
  const base = `/projects/${project.id}`;
  const editor = new Editor(project, {
    get: (path) => get(base + path),
    post: (path) => post(base + path),
    outbox: outboxOf(project),
    confirm: async (question, action) => (await ask("Are you sure?", action, h("p", question))) !== null,
    notice,
    leave: (path) => go(base + path),
    now: () => performance.now(),
    changed: () => view.render(),
  });
  editor.withSuggestions = localStorage.getItem(SUGGESTIONS_SETTING) !== "off";
  const view = new View(main, editor, (name, event) => commands[name](event));
  const commands = commandsOf(editor, view);

  startStopwatch((seconds) => {
    if (editor.canEdit) editor.draft.seconds += seconds;
  });
  listenToPointer(view.passage, editor);
  addEventListener(
    "keydown",
    guarded((event) => onKey(event, editor, view, commands)),
  );
  addEventListener("beforeunload", (event) => editor.hasUnsavedWork && event.preventDefault());
  setInterval(() => document.hasFocus() && editor.renewLease().catch(() => {}), RENEWAL_MILLISECONDS);
  const isTyping = () => document.activeElement === view.comment || document.querySelector("dialog") !== null;
  setInterval(() => editor.catchUp(isTyping).catch(() => {}), CATCH_UP_MILLISECONDS);

  await editor.start(new URLSearchParams(location.search), project.role !== "annotator");
  if (location.search.includes("document=")) history.replaceState(null, "", location.pathname);
}

function onKey(event, editor, view, commands) {
  if (document.querySelector("dialog")) return;
  const focusPassage = () => view.passage.focus({ preventScroll: true });
  if (event.target === view.comment) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) focusPassage();
    return;
  }
  if (event.key === "Enter" && event.target.matches("a, summary, button")) return;
  const command = commandOf(event);
  if (!command || !(view.passage.isConnected || (command.name === "back" && editor.isNothingLeft))) return;
  event.preventDefault();
  focusPassage();
  forgetProblem();
  return commands[command.name](event, command.place);
}

function outboxOf(project) {
  return new Outbox({
    storage: localStorage,
    prefix: `alner-unsent/${project.id}/${me.name}/`,
    post: (number, answer) =>
      api("POST", `/projects/${project.id}/items/${number}/answers`, answer, SAVE_TIMEOUT_SECONDS),
    isLoginProblem,
    report(error) {
      if (!error) return notice("Saved.");
      const logIn = h("a", { href: `/login?next=${here()}` }, "Log in again");
      const remedy = error.status === 401 ? logIn : "Trying again";
      notice([`Not saved yet. ${error.message} `, remedy, "; this browser keeps your answer."], "problem lasting");
    },
  });
}

/** Says whether the login has ended, or somebody else has logged in since. */
async function isLoginProblem(error) {
  const current = await get("/me").catch(() => null);
  return current?.name !== me.name || error.status === 401;
}
