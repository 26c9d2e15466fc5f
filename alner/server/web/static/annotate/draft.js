// An item while it is being labelled: its spans, its sentence breaks and a selection. It knows nothing of the page.

import { coincides, cross, drawn, holds, outermost, overlaps, shifted } from "../spans.js";
import { Cursor } from "./cursor.js";

/** @typedef {object} Item An item as the server shows it: `ItemView` in the API's description. */
/** @typedef {"own" | "suggestion" | "self_tag" | "other" | "imported"} Origin */
/** @typedef {import("../spans.js").Span & {origin: Origin}} ShownSpan */

export class Draft {
  /** Active time spent on the item. */
  seconds = 0;
  /** Whether it has taken in a neighbour, which the server does not know until it is saved. */
  isJoined = false;
  /** What `undo` goes back to, oldest first: earlier labels, or a whole draft that this one took the place of. */
  #history = [];
  /** The suggestions that are switched off. */
  #hidden = [];
  /** Whether it began as an answer that the server does not have. */
  #isRecovered = false;

  /**
   * @param {Item} item
   * @param {boolean} withSuggestions Whether an item without an answer starts from the model's spans. One of which only
   *   some stretches are asked always does.
   */
  constructor(item, withSuggestions) {
    this.item = item;
    this.characters = Array.from(item.text);
    this.comment = item.comment;
    /** @type {number[]} Where the sentences after the first start. */
    this.breaks = item.breaks;
    /** @type {ShownSpan[]} */
    this.spans = item.spans?.map((span, place) => ({ ...span, origin: item.origins[place] })) ?? [];
    this.sawSuggestions = false;
    if (item.spans === null) {
      const suggested = item.suggested.map((span) => ({
        ...span,
        origin: this.isAsked(span) ? "suggestion" : "self_tag",
      }));
      if (withSuggestions || item.asked !== null) this.spans = suggested;
      else this.#hidden = suggested;
      this.sawSuggestions = this.spans.length > 0;
    }
    this.cursor = new Cursor(this.characters, item.tokens);
    this.cursor.cutAround([...this.spans, ...this.#hidden]);
    this.cursor.startAt((unit) => this.isAsked(unit));
  }

  /** Whether leaving the draft would lose something. */
  get isChanged() {
    return this.#isRecovered || this.#history.length > 0 || this.comment !== this.item.comment;
  }

  /** Whether the person has answered this item for good. A skip and a kept draft do not count. */
  get isAnswered() {
    return this.item.status === "done" || this.item.status === "settled";
  }

  /** Whether it holds a person's work, as opposed to nothing or the model's suggestions alone. */
  get hasWork() {
    const hasOwnSpans = this.spans.some((span) => span.origin === "own");
    return hasOwnSpans || this.item.status === "draft" || String(this.breaks) !== String(this.item.breaks);
  }

  /** Returns the text of a range. */
  textOf({ start, end }) {
    return this.characters.slice(start, end).join("");
  }

  /** Says whether the person is asked about any of a range. */
  isAsked(range) {
    return this.item.asked?.some(([start, end]) => overlaps({ start, end }, range)) ?? true;
  }

  /** Returns the spans that the selection touches. Where spans nest, it is the one with its edges, or the innermost. */
  selectedSpans() {
    const { selection } = this.cursor;
    if (!selection) return [];
    if (!this.item.nesting) return outermost(this.spans).filter((span) => overlaps(span, selection));
    const touched = drawn(this.spans).filter((span) => overlaps(span, selection));
    const exact = touched.findLast((span) => coincides(span, selection));
    const isInnermost = (span, place) => !touched.slice(place + 1).some((other) => holds(span, other));
    return exact ? [exact] : touched.filter(isInnermost);
  }

  /** Selects the whole of the span that the selection touches, if there is one. */
  selectSpan() {
    const [span] = this.selectedSpans();
    if (span) this.cursor.selectRange(span);
  }

  /** Selects the unit at `place`, or its span. After a tap on a word outside any span, it selects from there to here. */
  tap(place) {
    const { cursor } = this;
    const isSecondTap = cursor.isFresh && cursor.anchor === cursor.focus && this.selectedSpans().length === 0;
    cursor.select(isSecondTap ? cursor.anchor : place, place);
    if (!isSecondTap) this.selectSpan();
  }

  /** Selects the next (`step` 1) or previous (-1) span or doubtful stretch, going round at the ends. */
  jump(step) {
    const stretches = (this.item.asked ?? []).map(([start, end]) => ({ start, end }));
    const bare = stretches.filter((stretch) => !this.spans.some((span) => overlaps(span, stretch)));
    const all = (this.item.nesting ? drawn : outermost)([...this.spans, ...bare]);
    const stops = all.filter((stop, place) => place === 0 || !coincides(stop, all[place - 1]));
    const { range, isFresh } = this.cursor;
    const here = this.item.nesting && isFresh ? stops.findIndex((stop) => coincides(stop, range)) : -1;
    const isAhead = (stop) => stop.start > range.start || (stop.start === range.start && stop.end > range.end);
    const next = (here < 0 ? stops.find(isAhead) : stops[here + 1]) ?? stops[0];
    const previous = (here < 0 ? stops.findLast((stop) => stop.start < range.start) : stops[here - 1]) ?? stops.at(-1);
    if (stops.length > 0) this.cursor.selectRange(step > 0 ? next : previous);
  }

  /**
   * Makes the selection a span, in place of those drawn there. Spans that are nested inside the new one stay.
   * Where spans may nest, it takes the place only of one with the same edges, and of those that it crosses.
   * @param {string} label
   * @param {boolean} exactly If false, a selection of one unit inside a span of another type stands for that span.
   */
  label(label, exactly = false) {
    const { selection, anchor, focus } = this.cursor;
    if (!selection) return;
    const replaced = this.selectedSpans();
    if (this.item.nesting)
      return this.#nest(
        label,
        replaced.filter((span) => coincides(span, selection)),
      );
    const around = !exactly && anchor === focus && replaced.find((span) => span.label !== label);
    const { start, end } = around || selection;
    const added = { start, end, label, origin: "own" };
    const isNested = (span) =>
      start <= span.start && span.end <= end && !(coincides(span, added) && span.label === label);
    // A span that crosses the edge of one that only changes its type was hidden before, and stays so.
    const isRetyped = replaced.some((span) => coincides(span, added));
    const isKept = (span) => !overlaps(span, added) || isNested(span) || (isRetyped && !coincides(span, added));
    this.#change({ spans: [added, ...this.spans.filter((span) => !replaced.includes(span) && isKept(span))] });
    this.cursor.isFresh = false;
  }

  /** Gives a span the edges of the selection, as one change. */
  resize(span) {
    if (coincides(span, this.cursor.selection)) return;
    const { spans } = this;
    this.spans = spans.filter((other) => other !== span);
    if (this.item.nesting) this.#nest(span.label, []);
    else this.label(span.label, true);
    this.#history.at(-1).spans = spans;
  }

  /** Gives the selection a type, beside any that it has. */
  addType(label) {
    if (this.cursor.selection) this.#nest(label, []);
  }

  /** Removes some spans, by default those that the selection touches, and then selects nothing. */
  remove(removed = this.selectedSpans()) {
    if (removed.length > 0) this.#change({ spans: this.spans.filter((span) => !removed.includes(span)) });
    this.cursor.deselect();
  }

  /** Starts a sentence at the cursor's word, or stops doing so. */
  toggleBreak() {
    const [offset] = this.item.tokens.findLast(([start]) => start <= this.cursor.range.start);
    if (offset === 0) return;
    const others = this.breaks.filter((other) => other !== offset);
    this.#change({ breaks: this.breaks.includes(offset) ? others : [...others, offset].sort((a, b) => a - b) });
  }

  /** Takes away the break after (`step` 1) or before (-1) the cursor, and says whether there was one. */
  removeBreak(step) {
    const { start } = this.cursor.range;
    const found =
      step > 0 ? this.breaks.find((offset) => offset > start) : this.breaks.findLast((offset) => offset <= start);
    if (found === undefined) return false;
    this.#change({ breaks: this.breaks.filter((offset) => offset !== found) });
    return true;
  }

  /**
   * Returns the range of the document that reaches into the next (`step` 1) or previous (-1) sentence.
   * @throws {Error} If the document ends there.
   */
  rangeWithNeighbour(step) {
    const { start, end, before, after } = this.item;
    if (!(step > 0 ? after : before).trim()) throw new Error("The document has no sentence there.");
    if (step > 0) return { start, end: end + after.search(/\S/) + 1 };
    return { start: start - (before.length - before.trimEnd().length) - 1, end };
  }

  /**
   * Joins this item with a neighbour, without a sentence break between the two. The neighbour keeps its other breaks.
   * @param {Item} wider The two together, as the server shows them.
   * @returns {Draft} A new draft, whose `undo` gives this one.
   */
  joined(wider) {
    const joined = new Draft(wider, false);
    const shift = this.item.start - wider.start;
    const ownPart = shifted({ start: 0, end: this.characters.length }, shift);
    const seam = wider.tokens.find(([start]) => start >= ownPart.end)?.[0];
    const spans = this.spans.map((span) => relabelled(shifted(span, shift), this.item, wider));
    joined.#overwrite(
      ownPart,
      spans,
      this.breaks.map((offset) => offset + shift),
    );
    joined.breaks = joined.breaks.filter((offset) => offset !== ownPart.start && offset !== seam);
    joined.cursor.selectRange(shifted(this.cursor.range, shift));
    joined.cursor.isFresh = false;
    joined.sawSuggestions = this.sawSuggestions;
    joined.isJoined = true;
    joined.succeed(this);
    return joined;
  }

  /**
   * Makes the draft that an answer would be, on a newer view of its item. What lies outside that view is left out.
   * @param {Item} item
   * @param {object} answer As `answer` returns it.
   */
  static fromAnswer(item, answer) {
    const draft = new Draft(item, false);
    const shift = answer.start - item.start;
    const { length } = draft.characters;
    const originOf = (span) =>
      draft.spans.find((other) => coincides(other, span) && other.label === span.label)?.origin;
    const spans = (answer.spans ?? [])
      .map((span) => relabelled(shifted(span, shift), answer, item))
      .filter((span) => span.start >= 0 && span.end <= length)
      .map((span) => ({ ...span, origin: originOf(span) ?? "own" }));
    const breaks = answer.breaks?.map((offset) => offset + shift).filter((offset) => offset > 0 && offset < length);
    draft.#overwrite({ start: shift, end: answer.end - item.start }, spans, breaks ?? item.breaks);
    draft.#isRecovered = true;
    draft.comment = answer.comment;
    draft.seconds = answer.seconds;
    draft.sawSuggestions = answer.saw_suggestions;
    return draft;
  }

  /** Takes the place of another draft, with its time and comment, so that `undo` gives that one back. */
  succeed(earlier) {
    this.#history = [earlier];
    this.seconds = Math.max(this.seconds, earlier.seconds);
    this.comment ||= earlier.comment;
  }

  /** Shows or hides the suggestions that the person has not touched, in an item that has no answer yet. */
  showSuggestions(isShown) {
    if (this.item.spans !== null || this.item.asked !== null) return;
    const isInTheWay = this.item.nesting ? (a, b) => cross(a, b) || coincides(a, b) : overlaps;
    const untouched = this.spans.filter((span) => span.origin === "suggestion");
    const free = this.#hidden.filter((span) => !this.spans.some((other) => isInTheWay(other, span)));
    if (isShown && free.length > 0) {
      this.#change({ spans: [...this.spans, ...free], hidden: [] });
      this.sawSuggestions = true;
    } else if (!isShown && untouched.length > 0) {
      this.#change({
        spans: this.spans.filter((span) => !untouched.includes(span)),
        hidden: [...this.#hidden, ...untouched],
      });
    }
  }

  /** Takes back the last change, and returns the draft to go on with: this one, or the one that it succeeded. */
  undo() {
    const earlier = this.#history.pop();
    if (earlier instanceof Draft) {
      earlier.seconds = this.seconds;
      earlier.comment ||= this.comment;
      return earlier;
    }
    if (earlier) this.#set(earlier);
    return this;
  }

  /**
   * Returns what is sent to the server, with a new key: `Submission` in the API's description.
   * @param {"done" | "draft" | "skip" | "settled"} status A skip carries a person's work along, so that Back shows it.
   */
  answer(status) {
    const { start, end, types, type_ids, revision, nesting } = this.item;
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const { comment, seconds, breaks } = this;
    const answer = {
      key,
      status,
      start,
      end,
      types,
      type_ids,
      revision,
      nesting,
      comment,
      seconds,
      saw_suggestions: this.sawSuggestions,
    };
    const plain = ({ start, end, label }) => ({ start, end, label });
    const spans = this.spans.map(plain);
    const isSuggested = (span) => this.item.suggested.some((other) => coincides(span, other));
    const confirmed = this.spans.filter((span) => span.origin === "own" && isSuggested(span)).map(plain);
    if (confirmed.length > 0) answer.confirmed = confirmed;
    if (status !== "skip") return { ...answer, spans, breaks };
    return this.hasWork ? { ...answer, spans, breaks, keeps_labels: true } : answer;
  }

  #nest(label, replaced) {
    const added = { ...this.cursor.selection, label, origin: "own" };
    const isSame = (span) => coincides(span, added) && span.label === label;
    const isThere = this.spans.some(isSame);
    const isNewPlace = !this.spans.some((span) => coincides(span, added));
    const goes = (span) => isSame(span) || (!isThere && replaced.includes(span)) || (isNewPlace && cross(span, added));
    this.#change({ spans: [...this.spans.filter((span) => !goes(span)), added] });
    this.cursor.isFresh = false;
  }

  #change(labels) {
    this.#history.push({ spans: this.spans, hidden: this.#hidden, breaks: this.breaks });
    this.#set(labels);
  }

  #set({ spans = this.spans, hidden = this.#hidden, breaks = this.breaks }) {
    this.spans = spans;
    this.#hidden = hidden;
    this.breaks = breaks;
  }

  /** Puts these spans and breaks in place of those within `range`. */
  #overwrite(range, spans, breaks) {
    const outside = this.breaks.filter((offset) => offset <= range.start || offset >= range.end);
    this.spans = [...spans, ...this.spans.filter((span) => !overlaps(span, range))];
    this.breaks = [...new Set([...breaks, ...outside])].sort((a, b) => a - b);
    this.#hidden = [];
    this.cursor.cutAround(spans);
  }
}

/** Gives a span the name that its type has in `newer`, since a lead may have renamed types after `older` was shown. */
function relabelled(span, older, newer) {
  const id = older.type_ids?.[older.types.indexOf(span.label)];
  return { ...span, label: newer.types[newer.type_ids.indexOf(id)] ?? span.label };
}
