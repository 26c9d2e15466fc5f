// What every change that can be undone goes through: a preview, the change, and the offer to undo it.

import { post } from "../api.js";
import { dialog, h, notice, whileWaiting } from "../dom.js";

/**
 * Shows what a change would do, and makes it if the user agrees.
 * @param {string} base The project's path in the API.
 * @param {object} change
 * @param {string} change.path Under `/changes`.
 * @param {object} change.body
 * @param {string} change.title
 * @param {(effect: object) => *} change.preview Describes the server's reply to a preview.
 * @param {(effect: object) => boolean} [change.isPossible]
 * @param {(effect: object) => string} change.done Says what was done.
 * @param {() => Promise} refresh Is called after the change, even if it is refused, and after its undoing.
 */
export async function previewed(base, { path, body, title, preview, isPossible = () => true, done }, refresh) {
  const effect = await post(`${base}/changes/${path}`, { ...body, preview: true });
  async function confirmed({ currentTarget }) {
    currentTarget.disabled = true;
    const made = await whileWaiting("Making the change.", post(`${base}/changes/${path}`, body))
      .finally(() => opened.close())
      .finally(refresh);
    offerUndo(base, made.change, done(made), refresh);
  }
  const opened = dialog(
    title,
    preview(effect),
    h(
      "div.row",
      isPossible(effect) && h("button.primary", { onclick: confirmed }, "Make this change"),
      h("button", { onclick: () => opened.close() }, "Cancel"),
    ),
  );
}

/** Says what was done, with a button that undoes the change of that number, if there is one. */
export function offerUndo(base, change, message, refresh) {
  notice([message, change && [" ", h("button.link", { onclick: () => undo(base, change, refresh) }, "Undo")]]);
}

export async function undo(base, change, refresh) {
  const { message } = await whileWaiting("Undoing.", post(`${base}/changes/undo`, { change })).finally(refresh);
  notice(message);
}
