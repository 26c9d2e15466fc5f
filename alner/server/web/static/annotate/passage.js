// A draft's text on the page, inside its context.

import { fill, h, mark } from "../dom.js";
import { cross, drawn, keyOf, overlaps } from "../spans.js";

const CONTEXT_CHARACTERS = 400; // as many as the server sends on each side

const ORIGINS = {
  suggestion: "The model suggested this",
  self_tag: "The model marked this, and nobody was asked about it",
  other: "Somebody else marked this",
  imported: "This came with the uploaded file",
};

/** Draws a draft into `passage`, which stays scrolled as it is. */
export function drawPassage(passage, draft) {
  const { item } = draft;
  const context = (text) => [h("span", text.trim())];
  const before = withoutHalfWord(item.before, /^\S*\s+/, "… ");
  const after = withoutHalfWord(item.after, /\s+\S*$/, " …");
  if (!passage.hasChildNodes()) fill(passage, h("div.context"), h("div.own"), h("div.context"));
  const [above, own, below] = passage.children;
  replaceChanged(above, context(before));
  replaceChanged(own, markedText(draft, draft.cursor.selection, true));
  replaceChanged(below, context(after));
  passage.classList.toggle("page", item.pages.length > 0);
  const direction = directionOf(item.text);
  if (passage.dir !== direction) passage.dir = direction; // even the same value has every word styled again
}

/** Returns a draft's text with its spans and sentence breaks, only to be looked at. */
export function preview(draft) {
  return h("p.marked", { dir: directionOf(draft.item.text) }, markedText(draft, null));
}

/** Scrolls `passage`, and not the window, just enough to show the cursor with a line on either side. */
export function revealCursor(passage, draft) {
  const unit = passage.querySelector(`[data-place="${draft.cursor.focus}"]`).getBoundingClientRect();
  const frame = passage.getBoundingClientRect();
  const margin = 2 * unit.height;
  if (unit.top - margin < frame.top) passage.scrollTop -= frame.top - unit.top + margin;
  else if (unit.bottom + margin > frame.bottom) passage.scrollTop += unit.bottom + margin - frame.bottom;
}

/** Gives `parent` these children, and keeps the equal ones that it has at both ends. Styling a whole page is slow. */
function replaceChanged(parent, children) {
  const had = [...parent.childNodes];
  const wanted = [...children];
  let next = null;
  while (had.at(-1)?.isEqualNode(wanted.at(-1))) {
    next = had.pop();
    wanted.pop();
  }
  while (had[0]?.isEqualNode(wanted[0])) {
    had.shift();
    wanted.shift();
  }
  for (const child of had) child.remove();
  if (next) next.before(...wanted);
  else parent.append(...wanted);
}

function markedText(draft, selection, hasHandles = false) {
  const shown = drawn(draft.spans);
  const wordStarts = new Set(draft.item.tokens.map(([start]) => start));
  const text = h("span");
  const marks = new Map();
  let offset = 0;
  for (const [place, unit] of draft.cursor.units.entries()) {
    const isSelected = selection !== null && overlaps(unit, selection);
    const gap = h("span", draft.textOf({ start: offset, end: unit.start }));
    gap.classList.toggle("selected", isSelected && unit.start > selection.start);
    const between = [gap];
    if (draft.breaks.includes(unit.start)) between.push(h("span.break", { title: "A sentence starts here" }));

    const word = h("span.unit", { "data-place": place }, draft.textOf(unit));
    word.classList.toggle("selected", isSelected);
    word.classList.toggle("cursor", place === draft.cursor.focus);
    word.classList.toggle("cut", !wordStarts.has(unit.start));
    if (draft.item.asked) word.classList.add(draft.isAsked(unit) ? "asked" : "unasked");

    const around = shown.filter((span) => overlaps(span, unit));
    let parent = marks.get(around.findLast((span) => marks.has(span))) ?? text;
    parent.append(...between);
    for (const span of around.filter((span) => !marks.has(span))) {
      parent = parent.appendChild(spanMark(draft, span, shown));
      marks.set(span, parent);
    }
    parent.append(word);
    offset = unit.end;
  }
  if (hasHandles) for (const [span, element] of marks) addHandles(element, span);
  return [...text.childNodes];
}

/** For the pointer. The keys do the same by way of the selection, so these are hidden from a screen reader. */
function addHandles(element, span) {
  const handle = (name, title) =>
    h("span.handle", { "data-handle": name, "data-span": keyOf(span), title, "aria-hidden": "true" });
  element.prepend(handle("start", "Drag to move the start"));
  element.append(handle("end", "Drag to move the end"), handle("remove", "Remove this span"));
}

function spanMark(draft, span, shown) {
  const element = mark(draft.item.types, span.label);
  const hidden = draft.spans.filter((other) => cross(other, span) && !shown.includes(other));
  const notes = hidden.map((other) => `Crosses “${draft.textOf(other)}” (${other.label})`);
  if (hidden.length > 0) element.dataset.covers = hidden.length;
  element.dataset.origin = span.origin;
  element.classList.toggle("suggested", span.origin === "suggestion" || span.origin === "self_tag");
  element.title = [ORIGINS[span.origin], ...notes].filter(Boolean).join("\n");
  return element;
}

/** Context that the server has cut short loses its half word. */
function withoutHalfWord(text, halfWord, dots) {
  return Array.from(text).length < CONTEXT_CHARACTERS ? text : text.replace(halfWord, dots);
}

/** Goes by most of the letters, since a Hebrew or Arabic sentence may start with a Latin name. */
function directionOf(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const rightToLeft = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufeff]/.test(letter));
  return rightToLeft.length > letters.length / 2 ? "rtl" : "ltr";
}
