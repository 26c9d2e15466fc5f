// Ranges of text. Offsets count code points, and `end` is exclusive.

/** @typedef {{start: number, end: number}} Range */
/** @typedef {Range & {label: string}} Span */

/** Says whether two ranges share a character. */
export const overlaps = (a, b) => a.start < b.end && b.start < a.end;

/** Says whether two ranges start and end at the same offsets. */
export const coincides = (a, b) => a.start === b.start && a.end === b.end;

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
