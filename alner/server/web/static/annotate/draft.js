// An item while it is being labelled: its spans, its sentence breaks and a selection. It knows nothing of the page.

import { outermost, overlaps } from "../spans.js";

const graphemes = new Intl.Segmenter(undefined, { granularity: "grapheme" });

export class Draft {
  constructor(item, withSuggestions) {
    this.item = item;
    this.characters = Array.from(item.text);
    const suggests = item.spans === null && (withSuggestions || item.asked !== null);
    this.sawSuggestions = suggests && item.suggested.length > 0;
    this.spans = item.spans ?? (suggests ? item.suggested : []);
    this.hidden = item.spans === null && !suggests ? item.suggested : [];
    this.breaks = item.breaks;
    /** Whether the person has made the selection, and not yet used it with the mouse. */
    this.isPicked = false;
    this.comment = item.comment;
    this.seconds = 0;
    this.past = [];
    /** What a selection snaps to: words, or the characters of one that was split. */
    this.units = item.tokens.map(([start, end]) => ({ start, end }));
    for (const span of [...this.spans, ...item.suggested]) this.cut([span.start, span.end]);
    this.anchor = this.focus = Math.max(
      this.units.findIndex((unit) => this.isAsked(unit)),
      0,
    );
  }

  get isChanged() {
    return this.past.length > 0 || this.comment !== this.item.comment;
  }

  get selection() {
    const [first, last] = [this.anchor, this.focus].sort((a, b) => a - b);
    return { start: this.units[first].start, end: this.units[last].end };
  }

  textOf({ start, end }) {
    return this.characters.slice(start, end).join("");
  }

  isAsked(range) {
    return this.item.asked?.some(([start, end]) => overlaps({ start, end }, range)) ?? true;
  }

  isSuggested(span) {
    return this.item.suggested.includes(span);
  }

  select(anchor, focus = anchor) {
    this.isPicked = true;
    [this.anchor, this.focus] = [anchor, focus].map((place) => Math.min(Math.max(place, 0), this.units.length - 1));
  }

  selectRange(range) {
    const inside = (unit) => overlaps(unit, range);
    this.select(this.units.findIndex(inside), this.units.findLastIndex(inside));
  }

  /** To the next or the last span or doubtful stretch. */
  jump(step) {
    const stretches = (this.item.asked ?? []).map(([start, end]) => ({ start, end }));
    const stops = outermost([
      ...this.spans,
      ...stretches.filter((own) => !this.spans.some((span) => overlaps(span, own))),
    ]);
    const { start, end } = this.selection;
    const isAhead = (stop) => stop.start > start || (stop.start === start && stop.end > end);
    const stop =
      step > 0 ? (stops.find(isAhead) ?? stops[0]) : (stops.findLast((stop) => stop.start < start) ?? stops.at(-1));
    if (stop) this.selectRange(stop);
  }

  /** With the cursor alone inside a span of another type, that span gets this one, unless it is to be `exact`. */
  label(label, exact) {
    const isOther = (span) => overlaps(span, this.selection) && span.label !== label;
    const around = !exact && this.anchor === this.focus && outermost(this.spans).find(isOther);
    const { start, end } = around || this.selection;
    this.change({ spans: [...this.spans.filter((span) => !overlaps(span, { start, end })), { start, end, label }] });
  }

  erase() {
    const hit = outermost(this.spans).filter((span) => overlaps(span, this.selection));
    if (hit.length) this.change({ spans: this.spans.filter((span) => !hit.includes(span)) });
  }

  splitWord() {
    const { start } = this.units[this.focus];
    let at = start;
    this.cut(
      Array.from(
        graphemes.segment(this.textOf(this.units[this.focus])),
        ({ segment }) => (at += Array.from(segment).length),
      ),
    );
    this.select(this.units.findIndex((unit) => unit.start === start));
  }

  /** Start a sentence at the selection's word, or stop doing so. */
  toggleBreak() {
    const [at] = this.item.tokens.findLast(([start]) => start <= this.selection.start);
    if (at > 0)
      this.change({
        breaks: this.breaks.includes(at) ? this.breaks.filter((own) => own !== at) : [...this.breaks, at],
      });
  }

  /** Take away the break after or before the cursor. Says whether there was one. */
  joinWithin(step) {
    const sorted = this.breaks.toSorted((a, b) => a - b);
    const at =
      step > 0 ? sorted.find((at) => at > this.selection.start) : sorted.findLast((at) => at <= this.selection.start);
    if (at !== undefined) this.change({ breaks: this.breaks.filter((own) => own !== at) });
    return at !== undefined;
  }

  /** The draft of `wider`, which is this item with a neighbour, as one sentence with this one. */
  joined(wider) {
    const [other, shift] = [new Draft(wider, false), this.item.start - wider.start];
    const own = { start: shift, end: shift + this.characters.length };
    const moved = this.spans.map((span) => ({ ...span, start: span.start + shift, end: span.end + shift }));
    const outside = wider.breaks.filter((at) => at < own.start || at >= own.end).sort((a, b) => a - b);
    const seam = shift ? null : outside[0];
    other.spans = [...moved, ...other.spans.filter((span) => !overlaps(span, own))];
    other.breaks = [...this.breaks.map((at) => at + shift), ...outside.filter((at) => at !== seam)];
    for (const span of other.spans) other.cut([span.start, span.end]);
    other.selectRange({ start: this.selection.start + shift, end: this.selection.end + shift });
    return Object.assign(other, {
      past: [this],
      hidden: [],
      seconds: this.seconds,
      comment: this.comment,
      sawSuggestions: this.sawSuggestions,
    });
  }

  /** Those that the person has not touched come and go. */
  showSuggestions(shows) {
    if (this.item.spans !== null || this.item.asked !== null) return;
    const [own, untouched] = [false, true].map((is) => this.spans.filter((span) => this.isSuggested(span) === is));
    const free = this.hidden.filter((span) => !own.some((other) => overlaps(other, span)));
    this.change(
      shows
        ? { spans: [...own, ...untouched, ...free], hidden: [] }
        : { spans: own, hidden: [...this.hidden, ...untouched] },
    );
    this.sawSuggestions ||= shows && this.item.suggested.length > 0;
  }

  /** Gives the draft to go on with, which after a join is the one from before. */
  undo() {
    const before = this.past.pop();
    return before instanceof Draft ? Object.assign(before, { seconds: this.seconds }) : Object.assign(this, before);
  }

  answer(status) {
    const { start, end, types } = this.item;
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    const labels = status === "skip" ? {} : { spans: this.spans, breaks: this.breaks };
    return {
      key,
      status,
      start,
      end,
      types,
      ...labels,
      comment: this.comment,
      seconds: this.seconds,
      saw_suggestions: this.sawSuggestions,
    };
  }

  change(values) {
    this.past.push({ spans: this.spans, hidden: this.hidden, breaks: this.breaks });
    Object.assign(this, values);
  }

  cut(offsets) {
    this.units = this.units.flatMap((unit) => {
      const edges = [unit.start, ...offsets.filter((at) => unit.start < at && at < unit.end), unit.end];
      return edges.slice(1).map((end, i) => ({ start: edges[i], end }));
    });
  }
}
