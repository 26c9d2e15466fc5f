// The controls of the form of settings, and reading them back.

import { me } from "../api.js";
import { card, choice, colour, field, h, languageName, listed, tick } from "../dom.js";

const ROLES = { annotator: "Annotator", reviewer: "Reviewer", lead: "Lead" };
const SETTINGS = {
  guidelines: (control) => control.value,
  suggestions: (control) => control.checked,
  nesting: (control) => control.checked,
  overlap: (control) => control.valueAsNumber / 100,
  tagger: (control) => control.value,
  examples: (control) => listed(control.value),
  abbreviations: (control) => listed(control.value),
  strategy: (control) => control.value,
  committee: (control) => control.value,
  self_tagging: (control) => control.checked,
  batch_size: (control) => control.valueAsNumber,
  audit_size: (control) => control.valueAsNumber,
};

/** Makes the form's cards. `choices` are the server's, and `users` its accounts. */
export function fieldsOf(project, choices, users) {
  return h("div.columns", general(project, choices), h("div", types(project), members(project, users)));
}

/** Reads a form that has the fields of `project`, and gives its `Values`. */
export function valuesOf({ elements }, project) {
  const settings = Object.entries(SETTINGS).filter(([name]) => elements[name]);
  const typeNames = project.types.map((_, place) => elements[`type${place}`].value.trim());
  const isRoleOfMember = (each) => each.dataset.user && each.parentNode.querySelector("input").checked;
  return {
    name: elements.namedItem("name").value.trim(),
    language: elements.language.value.trim(),
    settings: Object.fromEntries(settings.map(([name, read]) => [name, read(elements[name])])),
    types: [...typeNames, ...listed(elements.new_types.value)],
    members: [...elements].filter((each) => each.name === "members" && each.checked).map((each) => each.value),
    roles: Object.fromEntries([...elements].filter(isRoleOfMember).map((each) => [each.dataset.user, each.value])),
  };
}

function general({ name, kind, language, settings }, choices) {
  /** A plug-in that has gone stays in the list, since it is what the project has. */
  const offered = (key, chosen = settings[key]) =>
    choice(key, { ...choices[key], [chosen]: choices[key][chosen] ?? `${chosen} (not installed)` }, chosen);
  const number = (name, value, min, max) => h("input", { name, value, min, max, type: "number", required: true });
  return card(
    "How it works",
    field("Name", h("input", { name: "name", value: name, required: true, maxlength: 100, dir: "auto" })),
    field(
      "Guidelines",
      h("textarea", { name: "guidelines", rows: 7, dir: "auto" }, settings.guidelines),
      "Annotators have them beside the text.",
    ),
    tick(
      "Spans may nest",
      { name: "nesting", checked: settings.nesting },
      "People can mark a span inside another, as “England” in “Bank of England”.",
    ),
    tick(
      "Show suggestions",
      { name: "suggestions", checked: settings.suggestions },
      "The model's spans are there to be corrected.",
    ),
    field(
      "Overlap, in percent",
      number("overlap", Math.round(100 * settings.overlap), 0, 100),
      "So many items go to two people, to measure their agreement.",
    ),
    field(
      "Language",
      h("input", { name: "language", value: language, required: true, maxlength: 20 }),
      `${language === "auto" ? "No text has told it yet" : `It is ${languageName(language)}`}. It chooses the encoder, and how new text is split into sentences. Give a code, or auto to find it from the text.`,
    ),
    field(
      "Abbreviations",
      h("input", { name: "abbreviations", value: (settings.abbreviations ?? []).join(", "), dir: "auto" }),
      "Separated by commas. No sentence ends after one, in text that you add from now on.",
    ),
    field("Tagger", offered("tagger")),
    kind === "active" && [
      field(
        "Example names",
        h("input", { name: "examples", value: settings.examples.join(", "), dir: "auto" }),
        "Separated by commas. Sentences with them are asked first.",
      ),
      field("Strategy", offered("strategy")),
      field("Committee", offered("committee")),
      tick(
        "Self-tagging",
        { name: "self_tagging", checked: settings.self_tagging },
        "Only the stretches that the model doubts are asked.",
      ),
      field(
        "Batch size",
        number("batch_size", settings.batch_size, 1, 200),
        "The model learns after so many answers, or after a pause.",
      ),
      field(
        "Audit sentences",
        number("audit_size", settings.audit_size, 0, 5000),
        "Random ones that are mixed in, to estimate F1.",
      ),
    ],
  );
}

function types(project) {
  const line = (value, place) =>
    h(
      "div.row.swatch",
      { "--colour": colour(project.types, value) },
      h("input.grows", {
        name: `type${place}`,
        value,
        required: true,
        maxlength: 100,
        dir: "auto",
        "aria-label": `Type ${place + 1}`,
      }),
    );
  return card(
    "Types",
    project.types.length > 0 && h("p.faint", "A new name applies to all answers, earlier ones too."),
    project.types.map(line),
    field("New types", h("input", { name: "new_types", dir: "auto" }), "Separated by commas."),
  );
}

function members(project, users) {
  function line({ name, is_admin }) {
    const box = tick(h("bdi", name), { name: "members", value: name, checked: project.members.includes(name) });
    if (is_admin) return h("div.row.member", box, h("small", "Administrator"));
    const role = choice("", ROLES, project.roles[name] ?? "annotator");
    Object.assign(role, { ariaLabel: `Role of ${name}` }).dataset.user = name;
    return h("div.row.member", box, role);
  }
  return card(
    "People",
    h("p.faint", "A reviewer also sees and settles everybody's answers. A lead also manages this project."),
    users.map(line),
    me.is_admin && h("a", { href: "/people" }, "Add people"),
  );
}
