// The mouse and the finger on the passage.

const DRAG_PIXELS = 8;

/**
 * Lets a click select a word or its span, a drag or a double click label, and Alt split the word under the pointer.
 * A finger cannot drag without scrolling, so a second tap extends the selection of the first.
 * @param {HTMLElement} passage
 * @param {import("./editor.js").Editor} editor
 */
export function listenToPointer(passage, editor) {
  /** While the button is down: where it went down, and whether letting go will label. */
  let press = null;
  let isFinger = false;

  passage.addEventListener("pointerdown", (event) => {
    isFinger = event.pointerType === "touch";
  });

  passage.addEventListener("mousedown", (event) => {
    const place = unitAt(event);
    if (event.button !== 0 || place === null || !editor.canEdit) return;
    event.preventDefault();
    passage.focus({ preventScroll: true });
    if (isFinger) return editor.edit((draft) => draft.tap(place));
    if (event.altKey) {
      editor.edit((draft) => {
        draft.cursor.select(place);
        draft.cursor.splitWord();
      });
    }
    const pressed = unitAt(event) ?? editor.draft.cursor.focus;
    editor.edit(({ cursor }) => cursor.select(event.shiftKey ? cursor.anchor : pressed, pressed));
    press = { x: event.clientX, willLabel: event.shiftKey || event.detail === 2 };
  });

  addEventListener("mousemove", (event) => {
    const place = press && unitAt(event);
    if (place === null || !editor.canEdit) return;
    const { anchor, focus } = editor.draft.cursor;
    press.willLabel ||= place !== anchor || Math.abs(event.clientX - press.x) > DRAG_PIXELS;
    if (place !== focus) editor.edit(({ cursor }) => cursor.select(anchor, place));
  });

  addEventListener("mouseup", () => {
    if (press?.willLabel) editor.label(editor.type, true);
    else if (press) editor.edit((draft) => draft.selectSpan());
    press = null;
  });
}

/** Returns the place of the unit under the pointer, or `null`. */
function unitAt({ clientX, clientY }) {
  const unit = document.elementFromPoint(clientX, clientY)?.closest(".unit");
  return unit ? Number(unit.dataset.place) : null;
}
