// Where several people's versions of a text differ. It knows nothing of the page.

import { coincides, overlaps, shifted } from "./spans.js";

const CONTEXT = 90; // characters on each side of a difference
const MAX_WORD = 30; // characters, beyond which a word is cut after all

const isIn = (spans, span) => spans.some((other) => coincides(other, span) && other.label === span.label);

/** Returns the spans that some of the versions have, and others lack. */
export const disputed = (versions) => versions.flat().filter((span) => !versions.every((own) => isIn(own, span)));

/**
 * Gives each span of one of the `versions` a `look`: "differs" or "agreed". Where only others have a span, it adds one
 * that looks "lacking".
 */
export function compared(own, versions) {
  const differing = disputed(versions);
  const shown = own.map((span) => ({ ...span, look: isIn(differing, span) ? "differs" : "agreed" }));
  for (const { start, end } of differing) {
    const isTaken = shown.some((span) => span.look !== "agreed" && overlaps(span, { start, end }));
    if (!isTaken) shown.push({ start, end, label: "no span", look: "lacking" });
  }
  return shown;
}

/**
 * Cuts a text down to the surroundings of the differences, between words and outside all spans.
 * @returns {import("./spans.js").Range[]} In order. If no span differs, it is the whole text.
 */
export function excerpts(text, versions) {
  const characters = Array.from(text);
  function edge(from, step) {
    let offset = Math.min(Math.max(from + step * CONTEXT, 0), characters.length);
    const isInASpan = () => versions.flat().some(({ start, end }) => start < offset && offset < end);
    const isInAWord = () => /\S/.test(characters[offset]) && Math.abs(offset - from) < CONTEXT + MAX_WORD;
    while (offset > 0 && offset < characters.length && (isInAWord() || isInASpan())) offset += step;
    return offset;
  }
  const ranges = [];
  for (const span of disputed(versions).sort((a, b) => a.start - b.start)) {
    const [start, end] = [edge(span.start, -1), edge(span.end, 1)];
    if (start <= ranges.at(-1)?.end) ranges.at(-1).end = Math.max(ranges.at(-1).end, end);
    else ranges.push({ start, end });
  }
  return ranges.length > 0 ? ranges : [{ start: 0, end: characters.length }];
}

/** Returns an excerpt's text, with dots where more is left out, and the spans in it. */
export function excerpt(text, spans, { start, end }) {
  const characters = Array.from(text);
  const [before, after] = [start > 0 ? "…" : "", end < characters.length ? " …" : ""];
  const inside = spans.filter((span) => overlaps(span, { start, end }));
  return [
    before + characters.slice(start, end).join("") + after,
    inside.map((span) => shifted(span, before.length - start)),
  ];
}
