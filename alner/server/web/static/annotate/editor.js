// The editor's state, and all that a person can do in it. It knows nothing of the page: view.js draws it.

import { overlaps } from "../spans.js";
import { loadConflict } from "./conflict.js";
import { Draft } from "./draft.js";

/** Nobody reads an item faster. A save that comes sooner, with nothing touched, was meant for the item before. */
const MIN_READING_MILLISECONDS = 500;

/**
 * @typedef {object} Surroundings
 * @property {(path: string) => Promise<object>} get Reads from the project's API.
 * @property {(path: string) => Promise<object>} post
 * @property {import("./outbox.js").Outbox} outbox
 * @property {(question: string, action: string) => Promise<boolean>} confirm
 * @property {(message: string | null, kind?: string) => void} notice
 * @property {(path: string) => void} leave Goes to another page of the project.
 * @property {() => number} now In milliseconds.
 * @property {() => void} changed Is called after every change.
 */

export class Editor {
  /** @type {Draft | null} What is shown. */
  draft = null;
  /** @type {Draft | null} What the person is to do next. They may be looking at an earlier item meanwhile. */
  held = null;
  /** @type {"annotating" | "viewing" | "settling"} */
  mode = "annotating";
  /** @type {"saving" | "loading" | null} While the server is waited for, nothing else can be done. */
  waitingFor = null;
  /** @type {import("./conflict.js").Conflict[]} The first is shown in place of the draft, until a version is chosen. */
  conflicts = [];
  stepsBack = 0;
  /** Whether the server has said that there is nothing more for this person. */
  isNothingLeft = false;
  /** The place of the type that a drag or a double click gives. */
  type = 0;
  withSuggestions = true;
  /** The tab of the project from which an item was opened, and to which saving or closing it leads back. */
  exit = null;

  /** Unfinished drafts that the person has turned away from, by their items' numbers. */
  #setAside = new Map();
  #noSaveBefore = 0;
  #around;

  /**
   * @param {object} project As the server shows it.
   * @param {Surroundings} surroundings
   */
  constructor(project, surroundings) {
    this.project = project;
    this.#around = surroundings;
  }

  get canEdit() {
    return this.draft !== null && this.mode !== "viewing" && !this.waitingFor && this.conflicts.length === 0;
  }

  /** Whether closing the page would lose something. */
  get hasUnsavedWork() {
    return [this.draft, ...this.#setAside.values()].some((draft) => draft?.isChanged);
  }

  /**
   * Sends what closed pages left unsent, and shows the first item.
   * @param {URLSearchParams} query It may ask for a `document` by its row, or for an `item` by its number, which a lead
   *   only looks at unless it also has `settle`. `back` is the `exit`. Otherwise the person gets their next item.
   * @param {boolean} isLead
   */
  start(query, isLead) {
    return this.#wait("loading", async () => {
      for (const [number, answer] of this.#around.outbox.leftovers()) {
        await this.#send(number, answer).catch((error) => this.#around.notice(error.message, "problem"));
      }
      if (!query.has("item")) {
        return this.#open(query.has("document") ? `/documents/${Number(query.get("document"))}/open` : "/next");
      }
      if (isLead) this.mode = query.has("settle") ? "settling" : "viewing";
      if (query.get("back")?.startsWith("#")) this.exit = query.get("back");
      else if (isLead) this.exit = this.mode === "viewing" ? "#progress" : "#agreement";
      this.#show(new Draft(await this.#around.get(`/items/${Number(query.get("item"))}?review=${isLead}`), false));
    });
  }

  /** Goes from looking at an item to deciding its labels. */
  startSettling() {
    this.mode = "settling";
    this.#around.changed();
  }

  /** Calls `change(draft)`, unless nothing may be changed at the moment. */
  edit(change) {
    if (!this.canEdit) return;
    this.#noSaveBefore = 0;
    change(this.draft);
    this.#around.changed();
  }

  /** Gives the selection the type at `place`, and chooses that type. See `Draft.label` for `exactly`. */
  label(place, exactly = false) {
    this.edit((draft) => {
      if (place >= draft.item.types.length) return;
      this.type = place;
      draft.label(draft.item.types[place], exactly);
    });
  }

  /** Chooses a type for the next drag. It labels only what has just been selected. */
  chooseType(place) {
    this.edit((draft) => {
      this.type = place;
      if (draft.cursor.isFresh) draft.label(draft.item.types[place]);
    });
  }

  undo() {
    this.edit((draft) => this.#replace(draft.undo()));
  }

  toggleSuggestions() {
    this.edit((draft) => {
      this.withSuggestions = !this.withSuggestions;
      draft.showSuggestions(this.withSuggestions);
    });
  }

  /** Joins the cursor's sentence with the next (`step` 1) or previous (-1), which may be in another item. */
  async join(step) {
    if (!this.canEdit) return;
    const { draft } = this;
    if (draft.removeBreak(step)) return this.#around.changed();
    const { start, end } = draft.rangeWithNeighbour(step);
    const { number, revision } = draft.item;
    await this.#wait("loading", async () => {
      const query = `review=${this.mode === "settling"}&start=${start}&end=${end}&revision=${revision}`;
      const wider = await this.#around.get(`/items/${number}?${query}`);
      const isTakenIn = ({ item }) => item.document_row === wider.document_row && overlaps(item, wider);
      if ([...this.#setAside.values()].some((other) => other.isChanged && isTakenIn(other))) {
        throw new Error("You have unsaved labels there. Go back to them, and save them first.");
      }
      this.#replace(draft.joined(wider));
      this.#around.notice(
        this.project.kind === "plain" ? "The two pages are joined. Label both." : "Joined. Label all of it.",
      );
    });
  }

  /** Shows the item that the person finished before the one that is shown. */
  async back() {
    if (!(await this.#mayTurnAway())) return;
    await this.#wait("loading", async () => {
      this.#show(this.#draftOf(await this.#around.get(`/earlier?steps=${this.stepsBack + 1}`)));
      this.stepsBack++;
    });
  }

  /** Returns from an earlier item to the next one. */
  async resume() {
    if (this.draft === this.held || !(await this.#mayTurnAway())) return;
    await this.#wait("loading", async () => {
      try {
        await this.#open(this.#leasePath);
      } catch (error) {
        if (error.status !== 409) throw error;
        this.#around.notice("Your page has gone to somebody else meanwhile.", "warning");
        await this.#open("/next");
      }
    });
  }

  /** Shows another page of the document. Unsaved labels on an unfinished page are there again on the way back. */
  async turnTo(number) {
    if (number === this.draft.item.number || !(await this.#mayTurnAway())) return;
    await this.#wait("loading", () => this.#open(`/items/${number}/open`));
  }

  /** Keeps the held item from going to somebody else. */
  async renewLease() {
    if (this.held) await this.#around.post(this.#leasePath);
  }

  /** Shows the suggestions of a hint that was new when the item came, unless the person has begun on it or `isTyping()`. */
  async catchUp(isTyping) {
    const { draft } = this;
    const isUntouched = () =>
      this.canEdit && this.draft === draft && !draft.isChanged && !draft.cursor.isFresh && !isTyping();
    if (!draft?.item.awaits_suggestions || draft !== this.held || !isUntouched()) return;
    const item = await this.#around.get(`/items/${draft.item.number}`);
    if (item.awaits_suggestions || !isUntouched()) return;
    this.#replace(Object.assign(new Draft(item, this.withSuggestions), { seconds: draft.seconds }));
    this.#noSaveBefore = this.#around.now() + MIN_READING_MILLISECONDS;
    this.#around.changed();
  }

  /**
   * Answers the item and goes on, or shows a conflict.
   * @param {"done" | "draft" | "skip"} status While settling, "done" settles and nothing else is possible.
   * @throws {Error} If the server refuses the answer. The draft then stays as it is.
   */
  async save(status) {
    if (!this.canEdit || this.#around.now() < this.#noSaveBefore) return;
    if (status === "skip" && this.mode === "settling") return;
    const question = status === "skip" && questionBeforeSkip(this.draft);
    if (question && !(await this.#around.confirm(question, "Skip it"))) return;
    const { draft } = this;
    const isSettling = this.mode === "settling";
    await this.#wait("saving", async () => {
      this.#around.notice(null);
      if (status === "draft" && !(await this.#keepOtherPages())) return;
      const saved = await this.#send(draft.item.number, draft.answer(isSettling ? "settled" : status));
      if (!saved) return;
      if (this.held === draft) this.held = null;
      this.draft = null;
      if (status === "draft") return this.#around.leave("/documents");
      if (isSettling || this.exit) return this.#around.leave(this.exit ?? "#agreement");
      this.#hold(saved.next);
      this.#noSaveBefore = this.#around.now() + MIN_READING_MILLISECONDS;
    });
  }

  /** Goes on with the "saved" or the "unsaved" version of the conflict that is shown. Undo gives the other. */
  resolve(version) {
    const { answer, saved, unsaved } = this.conflicts.shift();
    const [chosen, other] = version === "saved" ? [saved, unsaved] : [unsaved, saved];
    chosen.succeed(other);
    const { number } = chosen.item;
    if (this.draft?.item.number === number) this.draft = null;
    if (this.held?.item.number === number) this.held = isUnfinished(chosen.item) ? chosen : null;
    this.#show(chosen);
    this.mode = answer.status === "settled" ? "settling" : "annotating";
    this.#around.outbox.discard(answer);
    this.#around.notice("Check this version, and save it. Undo shows the other one.");
    this.#around.changed();
  }

  /** Returns what the server has saved, or `null` after adding a conflict. */
  async #send(number, answer) {
    try {
      const saved = await this.#around.outbox.send(number, answer);
      if (saved.is_first) this.project.answered++;
      if (saved.unused)
        this.#around.notice(`Your answer is kept in the history, and not used: ${saved.unused}.`, "warning");
      return saved;
    } catch (error) {
      if (error.status !== 409) throw new Error(`Not saved. ${error.message}`);
      this.conflicts.push(await loadConflict(this.#around.get, number, answer, error.message));
      return null;
    }
  }

  /** Keeps the unsaved labels of the pages that the person has turned away from. Says whether there was no conflict. */
  async #keepOtherPages() {
    const others = [...this.#setAside.values()].filter((other) => other.isChanged);
    if (others.some((other) => other.isJoined)) {
      throw new Error("You have joined two other pages, which cannot be kept for later. Go back, and save them.");
    }
    for (const other of others) {
      if (!(await this.#send(other.item.number, other.answer("draft")))) return false;
      this.#setAside.delete(other.item.number);
    }
    return true;
  }

  async #mayTurnAway() {
    if (this.mode !== "annotating" || this.waitingFor || this.conflicts.length > 0) return false;
    const isLost = this.draft?.isChanged && !isUnfinished(this.draft.item);
    return !isLost || this.#around.confirm("Leave this correction unsaved?", "Leave it");
  }

  /** Asks for the held item again. In a plain project, a person may hold several pages at once. */
  get #leasePath() {
    return this.held && this.project.kind === "plain" ? `/items/${this.held.item.number}/open` : "/next";
  }

  async #open(path) {
    this.#hold((await this.#around.post(path)).next);
  }

  #hold(item) {
    this.#show(item && this.#draftOf(item));
    if (!item || isUnfinished(item)) this.held = this.draft;
    this.isNothingLeft = !item;
    this.exit = null;
    this.stepsBack = 0;
  }

  #draftOf(item) {
    const known = this.draft?.item.number === item.number ? this.draft : this.#setAside.get(item.number);
    const isUsable = known && isUnfinished(known.item) && (known.isChanged || known.item.revision === item.revision);
    return isUsable ? known : new Draft(item, this.withSuggestions);
  }

  #show(draft) {
    if (this.draft && isUnfinished(this.draft.item)) this.#setAside.set(this.draft.item.number, this.draft);
    this.#setAside.delete(draft?.item.number);
    this.draft = draft;
    this.#noSaveBefore = 0;
  }

  #replace(draft) {
    if (this.held === this.draft) this.held = draft;
    this.draft = draft;
  }

  async #wait(what, work) {
    if (this.waitingFor) return;
    this.waitingFor = what;
    this.#around.changed();
    try {
      await work();
    } finally {
      this.waitingFor = null;
      this.#around.changed();
    }
  }
}

/** Says what a skip would cost, or returns `null` if it costs nothing. */
function questionBeforeSkip({ item, isAnswered, hasWork }) {
  if (!isAnswered && !hasWork) return null;
  if (item.is_joined) {
    return "Skip this joined text? Your labels and your join will not count. Back may show only the part that you began with.";
  }
  return isAnswered
    ? "Take back your answer, and skip this? Back shows its labels again."
    : "Skip this, although you have marked it? Your labels will not count. Back shows them again.";
}

function isUnfinished(item) {
  return item.status === "new" || item.status === "draft";
}
