// The mouse and the finger on the passage.

import { keyOf } from "../spans.js";

const DRAG_PIXELS = 8;

/**
 * Lets a click select a word or its span, a drag or a double click label, and Alt split the word under the pointer.
 * A span's handles move its edges and remove it. A finger cannot drag without scrolling, so a second tap extends the
 * selection of the first.
 * @param {HTMLElement} passage
 * @param {import("./editor.js").Editor} editor
 */
export function listenToPointer(passage, editor) {
  /** While the button is down: where it went down, and whether letting go will label, or else resize a `span`. */
  let press = null;
  let isFinger = false;

  function pressHandle({ handle, span: key }, { clientX: x, clientY: y }) {
    const span = editor.draft.spans.find((each) => keyOf(each) === key);
    if (handle === "remove") return editor.edit((draft) => draft.remove([span]));
    editor.edit(({ cursor }) => {
      cursor.selectRange(span);
      if (handle === "start") cursor.select(cursor.focus, cursor.anchor);
    });
    press = { span, x, y, side: handle === "start" ? 1 : -1 };
  }

  function pressWord(event, place) {
    if (isFinger) return editor.edit((draft) => draft.tap(place));
    if (event.altKey) {
      editor.edit((draft) => {
        draft.cursor.select(place);
        draft.cursor.splitWord();
      });
    }
    const pressed = nearestUnit(passage, event);
    editor.edit(({ cursor }) => cursor.select(event.shiftKey ? cursor.anchor : pressed, pressed));
    const { draft } = editor;
    const wouldShrink = !draft.item.nesting && !event.altKey && draft.selectedSpans().length > 0;
    press = { x: event.clientX, willLabel: event.shiftKey || (event.detail === 2 && !wouldShrink) };
  }

  passage.addEventListener("pointerdown", (event) => {
    isFinger = event.pointerType === "touch";
  });

  passage.addEventListener("mousedown", (event) => {
    const { dataset } = event.target;
    if (event.button !== 0 || !editor.canEdit || !(dataset.handle || isNearText(passage, event))) return;
    event.preventDefault();
    passage.focus({ preventScroll: true });
    if (dataset.handle) pressHandle(dataset, event);
    else pressWord(event, nearestUnit(passage, event));
  });

  addEventListener("mousemove", (event) => {
    if (!press || !editor.canEdit) return;
    const { anchor, focus } = editor.draft.cursor;
    const place = nearestUnit(passage, event);
    if (press.span) {
      press.hasMoved ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PIXELS;
      if (!press.hasMoved) return;
      const hasPassedOtherEdge = (place - anchor) * press.side > 0;
      return editor.edit(({ cursor }) => cursor.select(anchor, hasPassedOtherEdge ? anchor : place));
    }
    press.willLabel ||= place !== anchor || Math.abs(event.clientX - press.x) > DRAG_PIXELS;
    if (place !== focus) editor.edit(({ cursor }) => cursor.select(anchor, place));
  });

  addEventListener("mouseup", () => {
    if (press?.span) editor.edit((draft) => draft.resize(press.span));
    else if (press?.willLabel) editor.label(editor.type, true);
    else if (press) editor.edit((draft) => draft.selectSpan());
    press = null;
  });
}

/** Says whether the pointer is within half a line of the item's own text, and not on the scroll bar. */
function isNearText(passage, { clientX, clientY }) {
  const own = passage.querySelector(".own");
  const { top, bottom } = own.getBoundingClientRect();
  const reach = Number.parseFloat(getComputedStyle(own).lineHeight) / 2;
  const inside = clientX - passage.getBoundingClientRect().left - passage.clientLeft;
  return clientY > top - reach && clientY < bottom + reach && inside >= 0 && inside < passage.clientWidth;
}

/** Returns the place of the unit that is nearest to the pointer in the nearest line, as in ordinary selection. */
function nearestUnit(passage, { clientX, clientY }) {
  const gap = (at, low, high) => Math.max(low - at, at - high, 0);
  const boxes = [...passage.querySelectorAll(".unit")].flatMap((unit) =>
    [...unit.getClientRects()].map(({ left, right, top, bottom }) => ({
      place: Number(unit.dataset.place),
      across: gap(clientX, left, right),
      down: gap(clientY, top, bottom),
      middle: (top + bottom) / 2,
      height: bottom - top,
    })),
  );
  const least = (among, key) => among.reduce((best, box) => (box[key] < best[key] ? box : best));
  const line = least(boxes, "down");
  return least(
    boxes.filter((box) => Math.abs(box.middle - line.middle) < line.height / 2),
    "across",
  ).place;
}
