// Ranges of text. Offsets count code points, and `end` is exclusive.

/** @typedef {{start: number, end: number}} Range */
/** @typedef {Range & {label: string}} Span */

/** Says whether two ranges share a character. */
export const overlaps = (a, b) => a.start < b.end && b.start < a.end;

/** Says whether two ranges start and end at the same offsets. */
export const coincides = (a, b) => a.start === b.start && a.end === b.end;

/** Returns a text that tells a span from the others of its item. */
export const keyOf = ({ start, end, label }) => `${start} ${end} ${label}`;

/** Returns a copy of a range or span, moved to the right by `shift`. */
export const shifted = (range, shift) => ({ ...range, start: range.start + shift, end: range.end + shift });

/**
 * Chooses the spans that can be drawn side by side: of those that overlap, the longest.
 * @param {Span[]} spans
 * @returns {Span[]} Some of the same objects, in the order of the text.
 */
export function outermost(spans) {
  const length = (span) => span.end - span.start;
  const kept = [];
  for (const span of [...spans].sort((a, b) => length(b) - length(a))) {
    if (!kept.some((other) => overlaps(other, span))) kept.push(span);
  }
  return kept.sort((a, b) => a.start - b.start);
}

/** Says whether a range lies within another, or has the same edges. */
export const holds = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;

/** Says whether two ranges overlap, while neither holds the other. */
export const cross = (a, b) => overlaps(a, b) && !holds(a, b) && !holds(b, a);

/**
 * Arranges spans as they are drawn, each inside those that hold it. Of two that cross, the shorter is left out.
 * @param {Span[]} spans
 * @returns {{span: Span, inside: object[]}[]} The outermost spans, each with the same for those inside it.
 */
export function tree(spans) {
  return outermost(spans).map((span) => ({
    span,
    inside: tree(spans.filter((other) => other !== span && holds(span, other))),
  }));
}

/** Returns the spans that are drawn, each before those inside it. */
export const drawn = (spans) => flattened(tree(spans));

const flattened = (nodes) => nodes.flatMap(({ span, inside }) => [span, ...flattened(inside)]);
