// A search's hits, one a line, and what can be done to those that are ticked.

import { post } from "../api.js";
import { card, choice, count, fill, h, mark, marked, notice, plural, when } from "../dom.js";
import { go, itemPath } from "../paths.js";
import { offerUndo, previewed } from "./changing.js";
import { placeLeft } from "./place.js";

const MAX_TICKED = 5000;
const MAX_PREVIEWED = 20;
const SOURCES = { suggestion: "kept suggestion", self_tagged: "self-tagged", imported: "imported" };

export class Hits {
  element = h("div");
  #list = h("div.hits");
  #heading = h("h2");
  #spellings = h("p");
  #more = h("button", { onclick: () => this.#extend() }, "Show more");
  #boxes = new Map(); // each hit's checkbox
  #next = 0;
  #loading = Promise.resolve();

  /**
   * @param {object} project
   * @param {string} kind What is searched for, such as "spans".
   * @param {(from: number) => Promise<object>} fetch Gives the hits from an offset or a row on.
   * @param {() => Promise} refresh Searches again after a change.
   * @param {(text: string) => Element} linkTo Makes a link to the same search for another text.
   */
  constructor(project, kind, fetch, refresh, linkTo) {
    Object.assign(this, { project, kind, fetch, refresh, linkTo, base: `/projects/${project.id}` });
    this.actions = this.#actions();
  }

  async load() {
    await this.#extend(true);
    while (this.#next !== null && this.#boxes.size <= (placeLeft() ?? -1)) await this.#extend();
    const tools = this.actions && this.#boxes.size > 0 && h("div.row.saving", this.#tickAll(), this.actions);
    fill(this.element, card(null, this.#heading, this.#spellings, this.#list, this.#more), tools);
  }

  /** One request at a time, so that a second click repeats no hit. */
  #extend(afresh = false) {
    this.#loading = this.#loading
      .catch(() => {})
      .then(() => (afresh || this.#next !== null) && this.#fetchMore(afresh));
    return this.#loading;
  }

  async #fetchMore(afresh) {
    const { hits, more, more_from, total, other_spellings = [] } = await this.fetch(afresh ? 0 : this.#next);
    if (afresh) {
      this.#boxes.clear();
      fill(this.#list);
    }
    const offers = other_spellings.map((text, place) => [place > 0 && ", ", this.linkTo(text)]);
    fill(this.#spellings, offers.length > 0 && ["Other spellings, which are not listed: ", offers]);
    this.#spellings.hidden = offers.length === 0;
    this.#list.append(...hits.map((hit) => this.#line(hit)));
    this.#next = more_from ?? (more ? this.#boxes.size : null);
    this.#more.hidden = this.#next === null;
    const found = plural(total ?? this.#boxes.size, "hit");
    fill(this.#heading, total == null && this.#next !== null ? `${found} so far` : found);
  }

  #line(hit) {
    const box = h("input", { type: "checkbox", "aria-label": `Tick ${hit.text.slice(0, 50)}` });
    this.#boxes.set(hit, box);
    const open = hit.item
      ? h("a", { href: itemPath(this.project.id, hit.item, this.project.role !== "annotator") }, "Open")
      : h("button.link", { onclick: () => this.#openUnlabelled(hit) }, "Open");
    const facts = [
      `Document ${hit.document}`,
      hit.annotator,
      hit.time && when(hit.time),
      SOURCES[hit.source],
      hit.is_settled && "settled",
      hit.is_audit && "audit",
      hit.overlaps && "overlaps a span",
      hit.comment && `“${hit.comment}”`,
    ];
    const about = h(
      "small",
      facts.filter(Boolean).map((fact, place) => [place > 0 && " · ", h("bdi", fact)]),
    );
    return h("div.hit", this.actions && box, h("div.grows", this.#inContext(hit), about), open);
  }

  #inContext({ before, text, after, type, spans }) {
    const { types } = this.project;
    if (spans) return marked(after ? `${text}…` : text, spans, types);
    return h("p.marked", { dir: "auto" }, before, type ? mark(types, type, text) : h("strong", text), after);
  }

  #tickAll() {
    const tickAll = async () => {
      const isAllTicked = this.#next === null && [...this.#boxes.values()].every((box) => box.checked);
      while (this.#next !== null && this.#boxes.size < this.#limit) await this.#extend();
      for (const [place, box] of [...this.#boxes.values()].entries()) box.checked = !isAllTicked && place < this.#limit;
      if (this.#next !== null) notice(`The first ${count(this.#limit)} are ticked.`, "warning");
    };
    return h("button", { onclick: tickAll }, "Tick all or none");
  }

  get #limit() {
    return ["spans", "unmarked"].includes(this.kind) ? MAX_TICKED : 1000;
  }

  get #ticked() {
    const hits = [...this.#boxes].filter(([, box]) => box.checked).map(([hit]) => hit);
    if (!hits.length) throw new Error("Tick some hits first.");
    return hits;
  }

  #actions() {
    const { role, types } = this.project;
    const type = choice("to", Object.fromEntries(types.map((name) => [name, name])));
    type.ariaLabel = "The new type";
    const button = (text, onclick) => h("button", { onclick }, text);
    const relabel = (text, action) =>
      button(text, () => this.#relabel(action, action === "remove" ? null : type.value));
    if (role === "annotator") return null;
    if (this.kind === "unlabelled") return button("Ask these first", () => this.#askFirst());
    if (this.kind === "settled") return button("Reopen", () => this.#reopen());
    if (role !== "lead") return null;
    if (this.kind === "spans") return [relabel("Change the type to", "retype"), type, relabel("Remove", "remove")];
    return this.kind === "unmarked" ? [relabel("Mark as", "mark"), type] : null;
  }

  #relabel(action, type) {
    const hits = this.#ticked;
    const sent = hits.map(({ item, answer, start, end, type_id }) => ({ item, answer, start, end, type_id }));
    const preview = ({ changed, left_out }) => {
      const reasons = new Map(left_out.map(({ index, reason }) => [hits[index], reason]));
      const changing = hits.filter((hit) => !reasons.has(hit));
      const why = ([hit, reason]) => [this.#inContext(hit), h("small", `Left out, since ${reason}.`)];
      return [
        h(
          "p",
          `${plural(changed, "span")} will be ${{ retype: "changed", remove: "removed", mark: "marked" }[action]}, and ${count(reasons.size)} left out.${changed ? " You can undo it." : ""}`,
        ),
        h(
          "div.previewed",
          { tabindex: 0 },
          [...reasons].slice(0, MAX_PREVIEWED).map((each) => h("div.callout.warning", why(each))),
          changing.slice(0, MAX_PREVIEWED).map((hit) => this.#inContext({ ...hit, type })),
          changed > MAX_PREVIEWED && h("small", `And ${count(changed - MAX_PREVIEWED)} more.`),
        ),
      ];
    };
    const done = ({ changed, left_out }) =>
      `${plural(changed, "span")} changed, and ${count(left_out.length)} left out.`;
    const change = { path: "relabel", body: { action, type, hits: sent }, title: "How it will be", preview, done };
    return previewed(this.base, { ...change, isPossible: ({ changed }) => changed > 0 }, this.refresh);
  }

  async #reopen() {
    const items = this.#ticked.map((hit) => hit.item);
    const made = await post(`${this.base}/changes/reopen`, { items }).finally(this.refresh);
    offerUndo(this.base, made.change, `Reopened ${plural(made.items, "item")}.`, this.refresh);
  }

  async #askFirst() {
    const { items } = await post(`${this.base}/queue`, { rows: this.#ticked.map((hit) => hit.row) }).finally(
      this.refresh,
    );
    notice(`${plural(new Set(items.filter(Boolean)).size, "item")} will be asked first.`);
  }

  async #openUnlabelled({ row }) {
    const { items } = await post(`${this.base}/queue`, { rows: [row] });
    go(itemPath(this.project.id, items[0], true));
  }
}
