// The forms that add a hint.

import { post, queryOf, upload } from "../api.js";
import { ask, card, choice, count, field, form, h, notice, plural, table, tick, whileWaiting } from "../dom.js";
import { readingOptions, textField } from "./reading-options.js";

const OUTCOMES = {
  added: (name) => `Added ${name}. Its card shows how it is doing.`,
  "added beside": (name) => `Added as ${name}, since another hint has its name. Remove that one if it is outdated.`,
  replaced: (name) => `Replaced ${name}. Its card shows how it is doing.`,
  kept: (name) => `The project has this already, as ${name}.`,
};

/**
 * @param {string} base The project's path in the API.
 * @param {{types: string[], language_model: ?object}} state As the API's list of hints has them.
 * @param {() => Promise} update Shows the hints anew.
 */
export function addForms(base, state, update) {
  /** `send(values, form)` adds the hint, or gives `null` if the lead has thought better of it. */
  const adding = (send) => async (values, element) => {
    const added = await send(values, element);
    if (!added) return;
    element.reset();
    await update();
    notice(OUTCOMES[added.outcome](added.name));
  };
  const hints = `${base}/hints`;
  const forms = {
    "A list of terms": termsForm(adding, hints, state.types),
    "A model": modelForm(adding, hints),
    "Another system's predictions": predictionsForm(adding, hints),
    "A language model": languageModelForm(adding, hints, state.language_model),
  };
  function show(chosen) {
    for (const [title, element] of Object.entries(forms)) element.hidden = title !== chosen;
  }
  const option = (title, place) =>
    tick(title, { type: "radio", name: "kind", checked: place === 0, onchange: () => show(title) });
  show(Object.keys(forms)[0]);
  return card(
    "Add a hint",
    h("fieldset.kinds-of-hint", { "aria-label": "The kind of hint" }, Object.keys(forms).map(option)),
    Object.values(forms),
  );
}

/** Adds the project's new types to the forms in `element`, and leaves what the lead has entered. */
export function offerTypes(element, types) {
  const select = element.querySelector("select[name=type]");
  const offered = [...select.options].map(({ value }) => value);
  select.append(...types.filter((name) => !offered.includes(name)).map((name) => h("option", { value: name }, name)));
}

const replaceTick = () => tick("Replace a hint of the same name", { name: "replace" });

function termsForm(adding, hints, types) {
  async function send({ pasted, name, file, ...options }, element) {
    if (!!pasted.trim() === !!file.name) throw new Error("Paste terms or choose a file, but not both.");
    const list = file.name ? file : new File([pasted], name.trim() || `Pasted on ${new Date().toLocaleString("sv")}`);
    const path = `${hints}/terms?${queryOf(options)}`;
    const preview = await upload(`${path}&preview=true`, [list]).catch((error) => {
      element.querySelector("details").open ||= error.message.includes("“Column of");
      throw error;
    });
    return (await ask("The list as it was read", "Use this list", previewOf(preview))) && upload(path, [list]);
  }
  const options = { "": "As the list says", ...Object.fromEntries(types.map((name) => [name, name])) };
  return form(
    adding(send),
    field(
      "Terms",
      h("textarea", { name: "pasted", rows: 5, dir: "auto" }),
      "One name a line, or two columns with a name and its type. A regular expression stands between slashes.",
    ),
    field(
      "Or a file",
      h("input", { name: "file", type: "file" }),
      "Text, CSV, xlsx, JSON, OBO, or spaCy's or Prodigy's patterns, with up to a million names.",
    ),
    field("Type of the terms that have none", choice("type", options)),
    h(
      "details",
      h("summary", "More options"),
      field("Name of the pasted list", h("input", { name: "name", maxlength: 100 })),
      textField("Column of the terms", "term_column", "A heading or a number; commas between several"),
      textField("Column of the types", "type_column"),
      textField("Column of the ids", "id_column"),
      tick("Each column is headed by its type", { name: "column_per_type" }),
      textField("Sheet", "sheet", "All"),
      textField("Encoding", "encoding", "auto"),
      tick("Add the list's types that the project lacks", { name: "add_types" }),
    ),
    replaceTick(),
    h("button.primary", "Add the terms"),
  );
}

function previewOf({ size, read_as, first, matching, matches, sentences }) {
  const found = `${count(matching)} of them match, ${plural(matches, "time")}, in ${plural(sentences, "sentence")} of the text.`;
  return [
    h(
      "p",
      `It has ${plural(size, "term")}`,
      read_as.map((said) => h("bdi", `; ${said}`)),
      ". The first are:",
    ),
    table(
      ["Term", "Type"],
      first.map((cells) => cells.map((cell) => h("bdi", cell))),
    ),
    h(matching > 0 ? "p.callout" : "p.callout.warning", found),
  ];
}

function modelForm(adding, hints) {
  function send({ model, file, replace }) {
    if (!!model.trim() === !!file.name) throw new Error("Give a model's name or choose a zip, but not both.");
    if (file.name) return upload(`${hints}/model-file?replace=${!!replace}`, [file]);
    return whileWaiting("Fetching the model.", post(`${hints}/model`, { model, replace: !!replace }));
  }
  return form(
    adding(send),
    field(
      "Name",
      h("input", { name: "model", placeholder: "dslim/bert-base-NER" }),
      "A Hugging Face token classifier, which the server downloads, or a spaCy pipeline that it has.",
    ),
    field("Or the zip of an alner model", h("input", { name: "file", type: "file", accept: ".zip" })),
    replaceTick(),
    h("button", "Add the model"),
  );
}

function predictionsForm(adding, hints) {
  return form(
    adding(({ files, ...options }, { elements }) =>
      upload(`${hints}/predictions?${queryOf(options)}`, elements.files.files),
    ),
    field(
      "Files",
      h("input", { name: "files", type: "file", multiple: true, required: true }),
      "This project's text with the other system's spans, in any format that alner reads.",
    ),
    readingOptions(),
    replaceTick(),
    h("button", "Add the predictions"),
  );
}

function languageModelForm(adding, hints, offered) {
  if (!offered) return h("p.faint", "This server has none. Whoever starts it can give --llm-url and --llm-model.");
  const { host, model } = offered;
  return form(
    adding(({ budget }) => post(`${hints}/language-model`, { host, budget: Number(budget) })),
    h(
      "p",
      h("bdi", model),
      " is asked about 500 random sentences, those that people get, and up to 1,000 that are labelled.",
    ),
    field(
      "The most sentences to send",
      h("input", { name: "budget", type: "number", value: 2000, min: 1, max: 1_000_000, required: true }),
      "To raise this later, add it again.",
    ),
    tick(`I agree that this project's text, guidelines and labels are sent to ${host}`, { required: true }),
    h("button", "Add the language model"),
  );
}
