// The tab Settings: one form with one Save, and what can be done to the whole project.

import { api, get, me, post } from "../api.js";
import { ask, card, dialog, field, fill, form, h, notice, table, whileWaiting } from "../dom.js";
import { go } from "../paths.js";
import { changeOf, overwritten } from "./changes.js";
import { fieldsOf, valuesOf } from "./fields.js";
import { formerMembers } from "./former-members.js";

/** The last form that was drawn, and what is changed in it. One with changes is shown again when its tab is. */
let drawn = null;

addEventListener("beforeunload", (event) => drawn?.change() && event.preventDefault());

export async function show(body, project, showHeading) {
  async function draw(now, keepsChanges) {
    const people = await formerMembers(`/projects/${now.id}`, async () => draw(await showHeading(), true));
    if (keepsChanges && drawn?.change()) drawn.redraw = redraw;
    else drawn = await settingsForm(now, redraw);
    fill(body, people, drawn.element, wholeProject(now));
  }
  const redraw = async () => draw(await showHeading(), false);
  await draw(project, true);
}

async function settingsForm(project, redraw) {
  const base = `/projects/${project.id}`;
  const [choices, users] = await Promise.all([get("/choices"), get("/users")]);
  const unsaved = h("span.faint");
  const discard = h("button", { type: "button", hidden: true, onclick: () => made.redraw() }, "Discard");
  const buttons = h("div.row.saving", h("button.primary", "Save"), discard, unsaved);
  const element = form(() => save(project), fieldsOf(project, choices, users), buttons);
  const shown = valuesOf(element, project);
  const change = (seen = project) => changeOf(shown, valuesOf(element, project), seen);
  const made = { element, change, redraw };

  element.addEventListener("input", () => {
    discard.hidden = !change();
    fill(unsaved, change() && "There are changes that are not saved.");
  });

  /** Saves over `seen`, the project as the lead knows it. */
  async function save(seen) {
    const wanted = change(seen);
    if (!wanted) return notice("Nothing has changed.");
    element.inert = true; // what is typed now would be lost in the redrawing
    try {
      await api("PATCH", base, wanted);
      await made.redraw();
      notice("Saved.");
    } catch (error) {
      const now = error.status === 409 && (await get(base));
      const inTheWay = now ? overwritten(wanted, now) : [];
      if (!inTheWay.length) throw error;
      askAboutConflict(element, inTheWay, () => save(now));
    } finally {
      element.inert = false;
    }
  }

  return made;
}

function askAboutConflict({ elements }, conflicts, overwrite) {
  const titleOf = (control) => control.ariaLabel ?? control.labels[0].querySelector("span").firstChild.textContent;
  const value = (given) => h("p.marked", { dir: "auto" }, Array.isArray(given) ? given.join(", ") : String(given));
  const row = ({ field, theirs, yours }) => [titleOf(elements.namedItem(field)), value(theirs), value(yours)];
  function replace() {
    opened.close();
    return overwrite();
  }
  const opened = dialog(
    "Somebody else has changed the same settings",
    h("p", "Nothing is saved yet, and the form still has what you typed."),
    table(["Setting", "Theirs", "Yours"], conflicts.map(row)),
    h(
      "div.row",
      h("button.primary", { onclick: () => opened.close() }, "Back to the form"),
      h("button.danger", { onclick: replace }, "Replace theirs with mine"),
    ),
  );
}

function wholeProject(project) {
  const base = `/projects/${project.id}`;
  async function copy() {
    const name = h("input", { name: "name", value: `${project.name} 2`, required: true, maxlength: 100 });
    const hint = "It has the same answers, people and models.";
    const values = await ask("Copy the project", "Copy it", field("The name of the copy", name, hint));
    if (values) go(`/projects/${(await whileWaiting("Copying.", post(`${base}/copy`, values))).id}`);
  }
  async function reset() {
    const kept =
      "People's answers stop counting, and are kept in the history. The production models are kept, and Repair can undo this.";
    if (!(await ask("Start again?", "Start again", h("p", kept)))) return;
    await post(`${base}/reset`);
    notice("The project starts again.");
  }
  async function remove() {
    if (!(await ask("Delete the project?", "Delete it", h("p", "It can be brought back.")))) return;
    await api("DELETE", base);
    drawn = null;
    go("/");
  }
  return card(
    "The whole project",
    h(
      "div.row",
      me.is_admin && h("button", { onclick: copy }, "Copy"),
      h("button", { onclick: reset }, "Reset"),
      me.is_admin && h("button.danger", { onclick: remove }, "Delete"),
    ),
  );
}
