// What the editor's keys and buttons do.

import { get } from "../api.js";
import { askForType, showDocument } from "./dialogs.js";
import { revealCursor } from "./passage.js";

/** Where the browser remembers that suggestions are "off". */
export const SUGGESTIONS_SETTING = "alner-suggestions";

/**
 * Returns the commands, by the names that keys.js and view.js use.
 * @param {import("./editor.js").Editor} editor
 * @param {import("./view.js").View} view
 * @returns {Record<string, (event: Event, place?: number) => unknown>}
 */
export function commandsOf(editor, view) {
  const moving = (move) => (event) => {
    editor.edit((draft) => move(draft, event.shiftKey));
    if (editor.canEdit) revealCursor(view.passage, editor.draft);
  };
  const rightwards = () => (view.passage.dir === "rtl" ? -1 : 1);
  const toggling = (id) => () => document.getElementById(id)?.toggleAttribute("open");
  return {
    right: moving(({ cursor }, isExtending) => cursor.move(rightwards(), isExtending)),
    left: moving(({ cursor }, isExtending) => cursor.move(-rightwards(), isExtending)),
    first: moving(({ cursor }, isExtending) => cursor.move(-Infinity, isExtending)),
    last: moving(({ cursor }, isExtending) => cursor.move(Infinity, isExtending)),
    nextSpan: moving((draft) => draft.jump(1)),
    previousSpan: moving((draft) => draft.jump(-1)),
    label: (_event, place) => editor.label(place),
    findType: () => editor.canEdit && askForType(editor.draft.item.types, (place) => editor.label(place)),
    addType() {
      if (!editor.canEdit || !editor.draft.item.nesting) return;
      const { types } = editor.draft.item;
      view.passage.focus({ preventScroll: true }); // where the dialog leaves it, so that Enter then saves
      askForType(types, (place) => editor.edit((draft) => draft.addType(types[place])));
    },
    remove: () => editor.edit((draft) => draft.remove()),
    splitWord: () => editor.edit((draft) => draft.cursor.splitWord()),
    toggleBreak: () => editor.edit((draft) => draft.toggleBreak()),
    joinNext: () => editor.join(1),
    joinPrevious: () => editor.join(-1),
    undo: () => editor.undo(),
    save: () => editor.save("done"),
    keep: () => editor.save("draft"),
    skip: () => editor.save("skip"),
    back: () => editor.back(),
    resume: () => editor.resume(),
    startSettling: () => editor.startSettling(),
    comment: () => view.comment.focus(),
    toggleGuidelines: toggling("guidelines"),
    toggleKeys: toggling("keys"),
    toggleSuggestions() {
      editor.toggleSuggestions();
      localStorage.setItem(SUGGESTIONS_SETTING, editor.withSuggestions ? "on" : "off");
    },
    async showDocument() {
      const { item } = editor.draft;
      showDocument(await get(`/projects/${editor.project.id}/items/${item.number}/document`), item);
    },
  };
}
