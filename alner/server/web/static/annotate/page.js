import { get, post } from "../api.js";
import { card, colour, count, dialog, fill, guarded, h, notice, table } from "../dom.js";
import { overlaps } from "../spans.js";
import { Draft } from "./draft.js";
import { send, sendLeftovers } from "./outbox.js";
import { draw, listen } from "./passage.js";
import { stopwatch } from "./stopwatch.js";

const TYPE_KEYS = "1234567890qertyiopadfklzvm";
const RENEW = 5 * 60_000; // milliseconds between renewals of the lease
const HELP = [
  ["← →", "Move; with Shift, select"],
  ["↓ ↑", "Go to the next or previous span or doubtful stretch"],
  ["1 2 3 …", "Give the selection that type; / finds one by name"],
  ["Delete", "Remove the span"],
  ["Enter", "Save, and go on"],
  ["u", "Undo"],
  ["b, n", "Go back to correct an item; return"],
  ["x, c", "Skip; comment"],
  ["w", "Split the word into characters"],
  ["s", "Start a sentence here, or stop doing so"],
  ["j, J", "Join with the next or previous sentence"],
  ["h, g", "Suggestions on or off; guidelines"],
  ["Mouse", "Drag or double-click to label with the chosen type, click to select, Alt to split a word"],
];

export async function show(main, project) {
  const page = new Page(main, project);
  await sendLeftovers(project);
  await page.open(new URLSearchParams(location.search));
}

class Page {
  draft = null;
  /** The draft of the item that the user holds, while they look at earlier ones. */
  held = null;
  stepsBack = 0;
  isBusy = false;
  type = 0;
  withSuggestions = localStorage.getItem("alner-suggestions") !== "off";
  passage = h("div.passage", { tabindex: 0, role: "application", "aria-label": "The text to label" });
  spoken = h("div.unseen", { "aria-live": "polite" });
  comment = h("input.grows", {
    placeholder: "Comment (c)",
    "aria-label": "Comment",
    maxlength: 5000,
    dir: "auto",
    oninput: () => (this.draft.comment = this.comment.value),
  });

  constructor(main, project) {
    Object.assign(this, { main, project, base: `/projects/${project.id}` });
    this.tick = stopwatch((seconds) => {
      if (this.draft && !this.isBusy) this.draft.seconds += seconds;
    });
    listen(
      this.passage,
      () => !this.isBusy && this.draft,
      () => this.redraw(),
      () => {
        this.label(this.type, true);
        this.draft.isPicked = false;
      },
    );
    addEventListener(
      "keydown",
      guarded((event) => this.onKey(event)),
    );
    addEventListener(
      "beforeunload",
      (event) => (this.draft?.isChanged || this.held?.isChanged) && event.preventDefault(),
    );
    setInterval(() => this.held && document.hasFocus() && post(`${this.base}/next`).catch(() => {}), RENEW);
  }

  async open(query) {
    this.isSettling = query.has("settle");
    if (query.has("item"))
      return this.present(new Draft(await get(`${this.base}/items/${Number(query.get("item"))}`), false));
    const { next } = await post(
      query.has("document") ? `${this.base}/documents/${Number(query.get("document"))}/open` : `${this.base}/next`,
    );
    history.replaceState(null, "", location.pathname);
    this.hold(next);
  }

  hold(item) {
    const isSame = item && item.number === this.held?.item.number && this.held !== this.draft;
    this.held = isSame ? this.held : item && new Draft(item, this.withSuggestions);
    this.stepsBack = 0;
    this.present(this.held);
  }

  present(draft) {
    this.tick();
    this.draft = draft;
    this.comment.value = draft?.comment ?? "";
    if (!draft) {
      const back = this.project.answered > 0 && h("button", { onclick: () => this.back() }, "Correct earlier items");
      return fill(
        this.main,
        this.heading(),
        card("Nothing is left", h("p", "There is no text for you to annotate at the moment."), back),
      );
    }
    fill(
      this.main,
      this.heading(),
      h(
        "div.desk",
        h("div", card(null, this.source(), this.types(), this.passage, this.spoken, this.actions())),
        this.aside(),
      ),
    );
    this.redraw();
    this.passage.focus({ preventScroll: true });
  }

  redraw() {
    const { draft } = this;
    draw(this.passage, draft);
    const span = draft.spans.find((span) => span.start <= draft.selection.start && draft.selection.end <= span.end);
    this.spoken.textContent = `${draft.textOf(draft.selection)} ${span?.label ?? ""}`;
    this.main.querySelectorAll(".type").forEach((button, place) => {
      button.setAttribute("aria-pressed", place === this.type);
    });
  }

  heading() {
    const documents = this.project.kind === "plain" && h("a", { href: `${this.base}/documents` }, "Documents");
    return h(
      "div.row",
      h("h1.grows", h("bdi", this.project.name)),
      documents,
      h("span.faint", { id: "done" }, `${count(this.project.answered)} done`),
    );
  }

  source() {
    const { item } = this.draft;
    const toPage = (number, place) =>
      h(
        "button.quiet",
        { onclick: () => this.turnTo(number), "aria-current": number === item.number && "page" },
        place + 1,
      );
    const here = item.pages.indexOf(item.number);
    const page = item.pages.length > 1 && [
      ` · ${item.pages.length} pages:`,
      item.pages.map(toPage).slice(Math.max(here - 5, 0), here + 6),
    ];
    const note = this.isSettling
      ? "Settling"
      : this.stepsBack
        ? `Correcting, ${this.stepsBack} back`
        : item.asked && "Check the underlined words";
    return h(
      "div.row.source",
      h("span.grows", "From ", h("button.link", { onclick: () => this.showSource() }, h("bdi", item.document)), page),
      note && h("span.badge", { "data-kind": "in progress" }, note),
    );
  }

  types() {
    const { types } = this.draft.item;
    const button = (name, place) =>
      h(
        "button.type",
        { "--colour": colour(types, name), onclick: () => this.choose(place) },
        TYPE_KEYS[place] && h("kbd", TYPE_KEYS[place]),
        h("bdi", name),
      );
    return h("div.row.types", types.length ? types.map(button) : h("span.faint", "This project has no types yet."));
  }

  actions() {
    const button = (selector, text, key, onclick) => h(selector, { onclick }, text, " ", key && h("kbd", key));
    return [
      h(
        "div.row",
        button("button.primary", "Save", "Enter", () => this.save("done")),
        this.project.kind === "plain" &&
          !this.isFinished &&
          !this.isSettling &&
          button("button", "Keep for later", null, () => this.save("draft")),
        !this.isSettling && button("button", "Skip", "x", () => this.save("skip")),
        button("button", "Undo", "u", () => this.undo()),
        button("button", "Remove", "Del", () => this.edit((draft) => draft.erase())),
        this.draft !== this.held && !this.isSettling && button("button", "Return", "n", () => this.resume()),
        !this.isSettling && button("button", "Back", "b", () => this.back()),
        this.comment,
      ),
      h(
        "div.row.tools",
        button("button.quiet", "Split word", "w", () => this.edit((draft) => draft.splitWord())),
        button("button.quiet", "New sentence", "s", () => this.edit((draft) => draft.toggleBreak())),
        button("button.quiet", "Join with previous", "J", () => this.join(-1)),
        button("button.quiet", "Join with next", "j", () => this.join(1)),
        this.project.settings.suggestions &&
          button("button.quiet", `Suggestions ${this.withSuggestions ? "on" : "off"}`, "h", () =>
            this.toggleSuggestions(),
          ),
      ),
    ];
  }

  aside() {
    const { guidelines } = this.project.settings;
    const part = (id, title, isOpen, content) =>
      h("details.card", { id, open: document.getElementById(id)?.open ?? isOpen }, h("summary", title), content);
    return h(
      "aside",
      guidelines && part("guidelines", "Guidelines", true, h("p.marked", { dir: "auto" }, guidelines)),
      part(
        "keys",
        "Keys",
        !guidelines,
        table(
          ["Key", "Does"],
          HELP.map(([key, what]) => [h("kbd", key), what]),
        ),
      ),
    );
  }

  onKey(event) {
    const { key, target, shiftKey } = event;
    if (document.querySelector("dialog") || event.isComposing || event.altKey) return;
    if (target === this.comment) return ["Enter", "Escape"].includes(key) && this.passage.focus();
    if (key === "Enter" && target.matches("a, summary, button:focus-visible")) return;
    const forward = this.passage.dir === "rtl" ? -1 : 1;
    const move = (step) => () =>
      this.edit((draft) => draft.select(shiftKey ? draft.anchor : draft.focus + step, draft.focus + step));
    const toggle = (id) => () => document.getElementById(id)?.toggleAttribute("open");
    const commands = {
      ArrowRight: move(forward),
      ArrowLeft: move(-forward),
      Home: move(-Infinity),
      End: move(Infinity),
      ArrowDown: () => this.edit((draft) => draft.jump(1)),
      ArrowUp: () => this.edit((draft) => draft.jump(-1)),
      Delete: () => this.edit((draft) => draft.erase()),
      Backspace: () => this.edit((draft) => draft.erase()),
      Enter: () => event.repeat || this.save("done"),
      x: () => event.repeat || this.save("skip"),
      u: () => this.undo(),
      b: () => this.back(),
      n: () => this.resume(),
      c: () => this.comment.focus(),
      w: () => this.edit((draft) => draft.splitWord()),
      s: () => this.edit((draft) => draft.toggleBreak()),
      j: () => this.join(1),
      J: () => this.join(-1),
      h: () => this.toggleSuggestions(),
      g: toggle("guidelines"),
      "?": toggle("keys"),
      "/": () => this.findType(),
    };
    const name = latin(event);
    const typed = name.length === 1 && TYPE_KEYS.includes(name) && (() => this.label(TYPE_KEYS.indexOf(name)));
    const command = event.ctrlKey || event.metaKey ? name === "z" && commands.u : (commands[name] ?? typed);
    if (!command) return;
    event.preventDefault();
    return !this.isBusy && (this.draft || name === "b") && command();
  }

  edit(change) {
    if (this.isBusy) return;
    change(this.draft);
    this.redraw();
    this.passage.focus({ preventScroll: true });
  }

  /** A click on a type chooses it for the next drag, and labels only what was just selected. */
  choose(place) {
    this.type = place;
    if (this.draft.isPicked) this.label(place);
    this.edit((draft) => (draft.isPicked = false));
  }

  label(place, exact = false) {
    if (place >= this.draft.item.types.length) return;
    this.type = place;
    this.edit((draft) => draft.label(draft.item.types[place], exact));
  }

  undo() {
    if (!this.isBusy) this.replace(this.draft.undo());
  }

  replace(draft) {
    if (this.held === this.draft) this.held = draft;
    this.present(draft);
  }

  toggleSuggestions() {
    this.withSuggestions = !this.withSuggestions;
    localStorage.setItem("alner-suggestions", this.withSuggestions ? "on" : "off");
    this.draft.showSuggestions(this.withSuggestions);
    this.present(this.draft);
  }

  /** Nothing else happens meanwhile. */
  async waiting(work) {
    if (this.isBusy) return;
    this.tick();
    this.isBusy = true;
    try {
      await work();
    } finally {
      this.tick();
      this.isBusy = false;
    }
  }

  join(step) {
    const { item } = this.draft;
    if (this.draft.joinWithin(step)) return this.redraw();
    const gap = step > 0 ? item.after.search(/\S/) : item.before.length - item.before.trimEnd().length;
    if (!(step > 0 ? item.after : item.before).trim()) throw new Error("The document has no sentence there.");
    const [start, end] = step > 0 ? [item.start, item.end + gap + 1] : [item.start - gap - 1, item.end];
    return this.waiting(async () => {
      const [wider, held] = [await get(`${this.base}/items/${item.number}?start=${start}&end=${end}`), this.held];
      const takesHeld =
        held !== this.draft &&
        held?.isChanged &&
        held.item.document_row === wider.document_row &&
        overlaps(held.item, wider);
      if (takesHeld) throw new Error("You have unsaved labels in that sentence. Return, and save them first.");
      this.replace(this.draft.joined(wider));
      notice("Joined. Label all of it.");
    });
  }

  get isFinished() {
    return ["done", "settled"].includes(this.draft.item.status);
  }

  mayLeave() {
    return (
      !this.isSettling &&
      (this.draft === this.held || !this.draft.isChanged || confirm("Leave this correction unsaved?"))
    );
  }

  resume() {
    if (this.draft !== this.held && this.mayLeave()) this.hold(this.held?.item);
  }

  turnTo(number) {
    if (!this.mayLeave()) return;
    if (number === this.held?.item.number) return this.hold(this.held.item);
    return this.waiting(async () =>
      this.present(new Draft(await get(`${this.base}/items/${number}`), this.withSuggestions)),
    );
  }

  back() {
    if (!this.mayLeave()) return;
    return this.waiting(async () => {
      const item = await get(`${this.base}/earlier?steps=${this.stepsBack + 1}`);
      this.stepsBack++;
      this.present(new Draft(item, this.withSuggestions));
    });
  }

  save(status) {
    if (status === "skip" && (this.isSettling || (this.isFinished && !confirm("Take your labels for this item back?"))))
      return;
    return this.waiting(async () => {
      notice(null);
      const { draft } = this;
      const saved = await send(this.project, draft.item.number, draft.answer(this.isSettling ? "settled" : status));
      this.project.answered += saved.is_first;
      if (saved.unused) notice(`Your answer is kept in the history, and not used: ${saved.unused}.`, "warning");
      if (this.isSettling || status === "draft") {
        this.draft = this.held = null;
        return location.assign(this.isSettling ? `${this.base}#agreement` : `${this.base}/documents`);
      }
      this.hold(saved.next);
    });
  }

  findType() {
    const { types } = this.draft.item;
    const onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      event.stopPropagation();
      const wanted = event.target.value.toLowerCase();
      const place = [(name) => name === wanted, (name) => name.includes(wanted)]
        .map((fits) => types.findIndex((name) => fits(name.toLowerCase())))
        .find((place) => place >= 0);
      if (place !== undefined) {
        opened.close();
        this.label(place);
      }
    };
    const options = h(
      "datalist",
      { id: "types" },
      types.map((value) => h("option", { value })),
    );
    const opened = dialog(
      "Type",
      h("input", { list: "types", autofocus: true, onkeydown, "aria-label": "Type" }),
      options,
    );
  }

  async showSource() {
    const { number, start, end } = this.draft.item;
    const { name, text, fields } = await get(`${this.base}/items/${number}/document`);
    const characters = Array.from(text);
    const own = h("strong", characters.slice(start, end).join(""));
    const rows = Object.entries(fields).map(([key, value]) => [
      key,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
    dialog(
      name,
      rows.length > 0 && table(["Field", "Value"], rows),
      h("p.marked", { dir: "auto" }, characters.slice(0, start).join(""), own, characters.slice(end).join("")),
    );
    own.scrollIntoView({ block: "center" });
  }
}

/** Under a layout without Latin letters, or with digits on Shift, a key is named by its place. */
function latin({ key, code, shiftKey }) {
  if (/^Digit\d$/.test(code) && key !== "/") return code.at(-1);
  if (key.length > 1 || /[ -~]/.test(key) || !code.startsWith("Key")) return key;
  return shiftKey ? code.at(-1) : code.at(-1).toLowerCase();
}
