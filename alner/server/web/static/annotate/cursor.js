// The selection in an item's text. It snaps to units, which are words, or the parts of a word that was split.

import { overlaps } from "../spans.js";

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });

export class Cursor {
  /** The place among the units where the selection began. */
  anchor = 0;
  /** The place of the selection's moving end. */
  focus = 0;
  /** Whether the person has made this selection, and has not used it yet. */
  isFresh = false;
  #isSelecting = true;
  #characters;

  /**
   * @param {string[]} characters The text, by code points.
   * @param {[number, number][]} tokens The start and end of each word.
   */
  constructor(characters, tokens) {
    this.#characters = characters;
    /** @type {import("../spans.js").Range[]} */
    this.units = tokens.map(([start, end]) => ({ start, end }));
  }

  /** The range from the anchor to the focus, selected or not. */
  get range() {
    const first = this.units[Math.min(this.anchor, this.focus)];
    const last = this.units[Math.max(this.anchor, this.focus)];
    return { start: first.start, end: last.end };
  }

  /** The selected range, or `null` after `deselect`. */
  get selection() {
    return this.#isSelecting ? this.range : null;
  }

  /** Puts the cursor on the first unit that `isWanted`, without that counting as the person's choice. */
  startAt(isWanted) {
    this.select(this.units.findIndex(isWanted));
    this.isFresh = false;
  }

  /** Selects the units from one place to another. Places beyond the text stand for its ends. */
  select(anchor, focus = anchor) {
    const withinText = (place) => Math.min(Math.max(place, 0), this.units.length - 1);
    this.anchor = withinText(anchor);
    this.focus = withinText(focus);
    this.isFresh = true;
    this.#isSelecting = true;
  }

  /** Selects the units that a range touches. */
  selectRange(range) {
    const isInside = (unit) => overlaps(unit, range);
    this.select(this.units.findIndex(isInside), this.units.findLastIndex(isInside));
  }

  /** Selects nothing, and keeps the place from which the cursor moves on. */
  deselect() {
    this.anchor = this.focus;
    this.isFresh = false;
    this.#isSelecting = false;
  }

  /** Moves the focus by `steps` units, and the anchor with it unless the selection is to be extended. */
  move(steps, isExtending = false) {
    this.select(isExtending ? this.anchor : this.focus + steps, this.focus + steps);
  }

  /** Splits the unit at the focus into characters as people see them, and selects the first. */
  splitWord() {
    const { start, end } = this.units[this.focus];
    const offsets = [start];
    for (const { segment } of graphemes.segment(this.#characters.slice(start, end).join(""))) {
      offsets.push(offsets.at(-1) + Array.from(segment).length);
    }
    this.#cut(offsets);
    this.select(this.focus);
  }

  /** Splits the units inside which any of these spans starts or ends. */
  cutAround(spans) {
    const offsets = new Set(spans.flatMap((span) => [span.start, span.end]));
    this.#cut([...offsets].sort((a, b) => a - b));
  }

  #cut(sortedOffsets) {
    this.units = this.units.flatMap(({ start, end }) => {
      const edges = [start, ...sortedOffsets.filter((offset) => start < offset && offset < end), end];
      return edges.slice(1).map((edge, place) => ({ start: edges[place], end: edge }));
    });
  }
}
