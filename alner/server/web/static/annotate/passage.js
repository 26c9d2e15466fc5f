// A draft's text on the page, inside its context.

import { fill, h, mark } from "../dom.js";
import { outermost, overlaps } from "../spans.js";

export function draw(element, draft) {
  const { item, units, selection } = draft;
  const spans = outermost(draft.spans);
  const parts = [];
  let [at, into] = [0, null];
  units.forEach((unit, place) => {
    const span = spans.find((span) => overlaps(span, unit));
    const isSelected = overlaps(unit, selection);
    const gap = h("span", draft.textOf({ start: at, end: unit.start }));
    gap.classList.toggle("selected", isSelected && unit.start > selection.start);
    const lead = [gap, draft.breaks.includes(unit.start) && h("span.break", { title: "A sentence starts here" })];
    const word = h("span.unit", { "data-place": place }, draft.textOf(unit));
    word.classList.toggle("selected", isSelected);
    word.classList.toggle("cut", !item.tokens.some(([start]) => start === unit.start));
    if (item.asked) word.classList.add(draft.isAsked(unit) ? "asked" : "settled");
    if (span && span === into?.span) {
      into.element.append(...lead.filter(Boolean), word);
    } else {
      into = span && { span, element: mark(item.types, span.label, word) };
      into?.element.classList.toggle("suggested", draft.isSuggested(span));
      parts.push(lead, into?.element ?? word);
    }
    at = unit.end;
  });
  const context = (text) => h("div.context", h("span", text.trim()));
  const [before, after] = [clipped(item.before, /^\S*\s+/, "… "), clipped(item.after, /\s+\S*$/, " …")];
  fill(element, context(before), h("div.own", parts), context(after));
  element.classList.toggle("page", item.pages.length > 0);
  element.dir = isRightToLeft(item.text) ? "rtl" : "ltr";
  element.querySelector(`[data-place="${draft.focus}"]`).scrollIntoView({ block: "nearest" });
}

/** Context that the server has cut short loses its half word. */
const clipped = (text, halfWord, dots) => (Array.from(text).length < 400 ? text : text.replace(halfWord, dots));

/** By most of its letters, since a Hebrew or Arabic sentence may start with a Latin name. */
function isRightToLeft(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufeff]/.test(letter)).length > letters.length;
}

/** A click selects a word or its span, a drag or a double click labels, and Alt splits the word under the pointer. */
export function listen(element, current, redraw, label) {
  let drag = null;
  const placeAt = ({ clientX, clientY }) =>
    Number(document.elementFromPoint(clientX, clientY)?.closest(".unit")?.dataset.place ?? NaN);

  element.addEventListener("mousedown", (event) => {
    const draft = current();
    if (event.button !== 0 || !draft || Number.isNaN(placeAt(event))) return;
    event.preventDefault();
    document.activeElement.blur();
    if (event.altKey) {
      draft.select(placeAt(event));
      draft.splitWord();
      redraw();
    }
    const place = Number.isNaN(placeAt(event)) ? draft.focus : placeAt(event);
    draft.select(event.shiftKey ? draft.anchor : place, place);
    drag = { x: event.clientX, labels: event.shiftKey || event.detail === 2 };
    redraw();
  });
  addEventListener("mousemove", (event) => {
    const [draft, place] = [current(), drag ? placeAt(event) : NaN];
    if (Number.isNaN(place) || !draft) return;
    drag.labels ||= place !== draft.anchor || Math.abs(event.clientX - drag.x) > 8;
    if (place !== draft.focus) {
      draft.select(draft.anchor, place);
      redraw();
    }
  });
  addEventListener("mouseup", () => {
    const [draft, ended] = [current(), drag];
    drag = null;
    if (!ended || !draft) return;
    const span = outermost(draft.spans).find((span) => overlaps(span, draft.selection));
    if (ended.labels) label();
    else if (span) {
      draft.selectRange(span);
      redraw();
    }
  });
}
