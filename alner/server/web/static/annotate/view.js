// Draws the editor's state. Its buttons run the same commands as the keys.

import { card, colour, count, fill, h, table } from "../dom.js";
import { attachedTo } from "./attached.js";
import { HELP, TYPE_KEYS } from "./keys.js";
import { drawPassage, preview, revealCursor } from "./passage.js";

const PAGE_BUTTONS_EACH_SIDE = 5;
const ITEMS_WITH_KEYS = 5; // after which the list of keys folds away
const WAITING = { saving: "Saving…", loading: "Loading…" };

export class View {
  passage = h("div.passage", { tabindex: 0, role: "application", "aria-label": "The text to label" });
  comment = h("input.grows", { placeholder: "Comment (c)", "aria-label": "Comment", maxlength: 5000, dir: "auto" });

  #done = h("span.faint", { id: "done", title: "Items that you have saved or skipped" });
  #waiting = h("span.badge.waiting", { role: "status" });
  #spoken = h("div.unseen", { "aria-live": "polite" });
  #attached = h("div");
  #suggestions = h("span");
  #body = h("div");
  #aside;
  #editor;
  #run;
  #base;
  /** What the body was built for. It is left alone while that stays the same, so that nothing jumps. */
  #builtFor = {};

  /**
   * @param {HTMLElement} main Is filled with the editor.
   * @param {import("./editor.js").Editor} editor
   * @param {(name: string, event: Event) => unknown} run Runs one of the commands of commands.js.
   */
  constructor(main, editor, run) {
    const { project } = editor;
    this.#editor = editor;
    this.#run = run;
    this.#base = `/projects/${project.id}`;
    this.#aside = aside(project.settings.guidelines, project.answered < ITEMS_WITH_KEYS);
    this.comment.addEventListener("input", () => {
      editor.draft.comment = this.comment.value;
    });
    // After a click on a button, Enter saves. Somebody who came there with Tab keeps their place.
    this.#body.addEventListener("click", (event) => {
      if (event.detail > 0 && event.target.closest("button, summary")) this.passage.focus({ preventScroll: true });
    });
    const documents = project.kind === "plain" && h("a", { href: `${this.#base}/documents` }, "Documents");
    fill(
      main,
      h(
        "div.row.heading",
        h("h1.grows", h("a", { href: this.#base }, h("bdi", project.name))),
        this.#waiting,
        documents,
        this.#done,
      ),
      this.#body,
    );
  }

  /** Brings the page up to date. It scrolls only when another item comes. */
  render() {
    const { draft, mode, conflicts, waitingFor, project } = this.#editor;
    const done = `${count(project.answered)} done`;
    if (project.answered === ITEMS_WITH_KEYS && done !== this.#done.textContent) this.#aside.lastChild.open = false;
    this.#done.textContent = done;
    this.#waiting.textContent = WAITING[waitingFor] ?? "";
    this.#body.ariaBusy = waitingFor !== null;
    this.comment.readOnly = waitingFor !== null;
    if (waitingFor) return;

    const subject = conflicts[0] ?? draft;
    const isNew = subject !== this.#builtFor.subject || mode !== this.#builtFor.mode;
    this.#builtFor = { subject, mode };
    if (isNew) fill(this.#body, this.#content());
    if (subject !== draft || !draft || mode === "viewing") return;
    this.#renderDraft(draft);
    if (isNew) {
      this.passage.scrollTop = 0;
      revealCursor(this.passage, draft);
      this.passage.focus({ preventScroll: true });
    }
  }

  #renderDraft(draft) {
    drawPassage(this.passage, draft);
    fill(this.#attached, attachedTo(draft));
    const { selection } = draft.cursor;
    this.#spoken.textContent = selection ? `${draft.textOf(selection)} ${draft.selectedSpans()[0]?.label ?? ""}` : "";
    this.#suggestions.textContent = `Suggestions ${this.#editor.withSuggestions ? "on" : "off"}`;
    this.comment.value = draft.comment;
    for (const [place, button] of this.#body.querySelectorAll(".type").entries()) {
      button.setAttribute("aria-pressed", place === this.#editor.type);
    }
  }

  #content() {
    const { draft, mode, conflicts } = this.#editor;
    if (conflicts.length > 0) return this.#conflict(conflicts[0]);
    if (!draft && !this.#editor.isNothingLeft)
      return h("a.button", { href: `${this.#base}/annotate` }, "Annotate the next");
    if (!draft) {
      const back = this.#button("button", "Correct earlier items", "back", "b");
      return card("Nothing is left", h("p", "There is no text for you to annotate at the moment."), back);
    }
    if (mode === "viewing") return this.#review(draft);
    const parts = [
      this.#source(draft),
      comments(draft.item),
      this.#types(draft),
      this.passage,
      this.#attached,
      this.#spoken,
    ];
    return h("div.desk", card(null, parts, this.#actions(draft), this.#tools()), this.#aside);
  }

  #conflict({ reason, answer, saved, unsaved }) {
    const version = (title, name, draft) =>
      h(
        "div.version",
        h(
          "div.row",
          h("strong.grows", title),
          h("button", { onclick: () => this.#editor.resolve(name) }, "Go on with this"),
        ),
        preview(draft),
        draft.comment && h("small", h("bdi", draft.comment)),
      );
    return card(
      "Your answer is not saved yet",
      h("p.callout.warning", reason),
      h("p", "Choose the version to go on with. You can change it before you save it."),
      h(
        "div.columns",
        version("What is saved", "saved", saved),
        version(answer.status === "skip" ? "Your unsaved skip" : "Your unsaved answer", "unsaved", unsaved),
      ),
    );
  }

  #review(draft) {
    const { before, after } = draft.item;
    const context = (text) => h("p.context", { dir: "auto" }, text.trim());
    return card(
      null,
      this.#source(draft),
      comments(draft.item),
      h("div.review", context(before), preview(draft), context(after)),
      attachedTo(draft),
      h("div.row", this.#exit("a.button.primary", "Close"), this.#button("button", "Edit and settle", "startSettling")),
    );
  }

  #source({ item }) {
    const name = h("button.link", { onclick: (event) => this.#run("showDocument", event) }, h("bdi", item.document));
    const note = noteOn(this.#editor);
    return h(
      "div.row.source",
      h("span.grows", "From ", name, item.pages.length > 1 && this.#pages(item)),
      note && h("span.badge", { "data-kind": "in progress" }, note),
    );
  }

  #pages({ number, pages, page_states }) {
    const here = pages.indexOf(number);
    if (this.#editor.mode !== "annotating") return ` · page ${here + 1} of ${pages.length}`;
    const buttons = pages.map((page, place) =>
      h(
        "button.quiet.page-button",
        {
          onclick: () => this.#editor.turnTo(page),
          "aria-current": page === number && "page",
          "data-state": page_states[place],
          title: `Page ${place + 1} is ${page_states[place]}`,
        },
        place + 1,
      ),
    );
    const first = Math.max(here - PAGE_BUTTONS_EACH_SIDE, 0);
    return [` · ${pages.length} pages:`, buttons.slice(first, here + PAGE_BUTTONS_EACH_SIDE + 1)];
  }

  #types({ item: { types } }) {
    const button = (name, place) =>
      h(
        "button.type",
        { "--colour": colour(types, name), onclick: () => this.#editor.chooseType(place) },
        TYPE_KEYS[place] && h("kbd", TYPE_KEYS[place]),
        h("bdi", name),
      );
    return h("div.row.types", types.length > 0 ? types.map(button) : h("span.faint", "This project has no types yet."));
  }

  #actions(draft) {
    const { mode, held, project } = this.#editor;
    const corrections = [
      this.#button("button", "Undo", "undo", "u"),
      this.#button("button", "Remove", "remove", "Del"),
    ];
    if (mode === "settling") {
      return h(
        "div.row",
        this.#button("button.primary", "Settle", "save", "Enter"),
        corrections,
        this.#exit("a.button", "Cancel"),
        this.comment,
      );
    }
    const canKeep = project.kind === "plain" && !draft.isJoined && ["new", "draft"].includes(draft.item.status);
    return h(
      "div.row",
      this.#button("button.primary", "Save", "save", "Enter"),
      canKeep && this.#button("button", "Keep for later", "keep"),
      this.#button("button", "Skip", "skip", "x"),
      corrections,
      this.#button("button", "Back", "back", "b"),
      draft !== held && this.#button("button", "Return", "resume", "n"),
      this.comment,
    );
  }

  #tools() {
    return h(
      "div.row.tools",
      this.#editor.draft.item.nesting && this.#button("button.quiet", "Second type", "addType", "+"),
      this.#button("button.quiet", "Split word", "splitWord", "w"),
      this.#button("button.quiet", "New sentence", "toggleBreak", "s"),
      this.#button("button.quiet", "Join with previous", "joinPrevious", "J"),
      this.#button("button.quiet", "Join with next", "joinNext", "j"),
      this.#editor.project.settings.suggestions &&
        this.#button("button.quiet", this.#suggestions, "toggleSuggestions", "h"),
    );
  }

  #button(selector, text, command, key) {
    const attributes = {
      onclick: (event) => this.#run(command, event),
      "data-repeats": command === "undo" || command === "back",
    };
    return h(selector, attributes, text, key && [" ", h("kbd", key)]);
  }

  #exit(selector, text) {
    return h(selector, { href: this.#base + (this.#editor.exit ?? "#agreement") }, text);
  }
}

/** Says in a few words how the item differs from a new one, or returns `null`. */
function noteOn({ draft: { item }, mode, stepsBack }) {
  if (mode === "settling") return "Settling";
  if (mode === "viewing")
    return { new: "Not answered", draft: "Not finished", skip: "Skipped", done: "Answered", settled: "Settled" }[
      item.status
    ];
  if (item.settles) return "Saving settles this";
  if (item.is_settled) return "Settled by the lead: a change will not count";
  if (item.status === "skip") return "Skipped: save it to make it count";
  if (item.status === "done") return stepsBack > 0 ? `Correcting, ${stepsBack} back` : "Correcting";
  if (item.asked) return "Check the highlighted words";
  return item.status === "draft" ? "Kept for later" : null;
}

function comments(item) {
  return item.comments.map(({ user, status, comment }) =>
    h(
      "p.callout.warning",
      h("strong", h("bdi", user)),
      status === "skip" ? " skipped this: " : " wrote: ",
      h("bdi", comment),
    ),
  );
}

function aside(guidelines, isNewcomer) {
  const part = (id, title, open, content) => h("details.card", { id, open }, h("summary", title), content);
  const keys = table(
    ["Key", "Does"],
    HELP.map(([key, what]) => [h("kbd", key), what]),
  );
  return h(
    "aside",
    guidelines && part("guidelines", "Guidelines", true, h("p.marked", { dir: "auto" }, guidelines)),
    part("keys", "Keys", isNewcomer && !guidelines, keys),
  );
}
