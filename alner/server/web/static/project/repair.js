// The tab Repair: taking back a person's answers, a type or an upload, and undoing changes.

import { get } from "../api.js";
import { card, choice, count, field, fill, form, h, plural, table, when } from "../dom.js";
import { itemPath } from "../paths.js";
import { previewed, undo } from "./changing.js";

const optionsOf = (names) => Object.fromEntries(names.map((name) => [name, name]));

export async function show(body, project, showHeading) {
  const base = `/projects/${project.id}`;
  const [status, changes] = await Promise.all([get(`${base}/status`), get(`${base}/changes?with_undone=true`)]);
  const refresh = async () => show(body, await showHeading(), showHeading);
  const change = (described) => previewed(base, described, refresh);
  const row = ({ number, time, user, what, undone_by, items }) => [
    [
      h(undone_by ? "del" : "span", h("bdi", what)),
      items.length > 0 &&
        h(
          "small",
          items.map((item, place) => [place > 0 && ", ", h("a", { href: itemPath(project.id, item) }, `item ${item}`)]),
        ),
    ],
    [h("bdi", user), h("small", when(time))],
    h("button", { onclick: () => undo(base, undone_by ?? number, refresh) }, undone_by ? "Redo" : "Undo"),
  ];
  fill(
    body,
    h(
      "div.columns",
      h("div", withdrawing(status.people, change), types(status.types, change), uploads(status.uploads, change)),
      card(
        "Changes",
        h(
          "p.faint",
          "Any of them can be undone, in any order. To change single labels, use ",
          h("a", { href: "#search" }, "Search"),
          ".",
        ),
        table(["What", "Who", "#"], changes.map(row), "Nothing has been changed yet."),
      ),
    ),
  );
}

function withdrawing(people, change) {
  const submit = ({ annotator, since }) =>
    change({
      path: "withdraw",
      body: { annotator, since: since ? new Date(since).getTime() / 1000 : 0 },
      title: `Withdraw the answers of ${annotator}`,
      preview: ({ items, audit, asked_again }) => [
        h("p", `Their answers to ${plural(items, "item")} stop counting. The audit has ${count(audit)} of those.`),
        h(
          "p",
          `${plural(asked_again, "item")} will have no answer, and will be asked first. Another answer holds for the rest.`,
        ),
        h("p", "They can go on annotating, unless you take them off the project under Settings."),
      ],
      done: ({ items }) => `Withdrew the answers to ${plural(items, "item")}.`,
    });
  if (!people.length) return card("Withdraw a person's answers", h("p.faint", "Nobody has answers that count."));
  return card(
    "Withdraw a person's answers",
    form(
      submit,
      field("Person", choice("annotator", optionsOf(people.map(({ user }) => user)))),
      field("From", h("input", { name: "since", type: "datetime-local" }), "Leave it empty for all of their answers."),
      h("button", "Withdraw…"),
    ),
  );
}

function types(names, change) {
  const submit = ({ name, into }) =>
    change({
      path: "remove-type",
      body: { name, into: into || null },
      title: into ? `Merge ${name} into ${into}` : `Remove ${name}`,
      preview: ({ spans }) =>
        h(
          "p",
          `${plural(spans, "span")} will ${into ? `get the type ${into}` : "be removed"}, and ${name} will be offered no more.`,
        ),
      done: () => (into ? `Merged ${name} into ${into}.` : `Removed ${name}.`),
    });
  const targets = {
    "": "Remove them",
    ...Object.fromEntries(names.map((name) => [name, `Give them the type ${name}`])),
  };
  return (
    names.length > 0 &&
    card(
      "Remove or merge a type",
      form(
        submit,
        field("Type", choice("name", optionsOf(names))),
        field("Its spans", choice("into", targets)),
        h("button", "Remove the type…"),
      ),
    )
  );
}

function uploads(held, change) {
  const takeOut = ({ number, name }) =>
    change({
      path: "take-out",
      body: { upload: number },
      title: `Take out ${name}`,
      preview: ({ sentences, labelled }) =>
        h(
          "p",
          `Its ${plural(sentences, "sentence")}, with the labels of ${count(labelled)}, will be neither asked, trained on nor exported. Nor will the labels that it gave to other text. Nothing is erased.`,
        ),
      done: () => `Took out ${name}.`,
    });
  const row = (upload) => [
    h("bdi", upload.name),
    count(upload.sentences),
    h("button", { onclick: () => takeOut(upload) }, "Take out…"),
  ];
  return card("Take out an upload", table(["Upload", "#Sentences", "#"], held.map(row)));
}
