// One of several versions of a text, drawn so that its differences from the others stand out.

import { compared, excerpt, excerpts } from "../differences.js";
import { h, marked } from "../dom.js";

/** Of a long text, it shows only what surrounds the differences, and the whole on request. */
export function differing(text, own, versions, types) {
  const spans = compared(own, versions);
  const parts = excerpts(text, versions).map((range) => excerpt(text, spans, range));
  const isWhole = parts[0][0] === text;
  return [
    parts.map((part) => marked(...part, types)),
    !isWhole && h("details", h("summary.faint", "The whole text"), marked(text, spans, types)),
  ];
}
