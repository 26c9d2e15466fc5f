// The forms that add a hint.

import { post, upload } from "../api.js";
import { card, choice, field, form, h, notice, tick } from "../dom.js";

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
  /** `send(values, form)` adds the hint. */
  const adding = (send) => async (values, element) => {
    notice("Reading it. That may take a moment.", "warning");
    const { name, outcome } = await send(values, element);
    element.reset();
    await update();
    notice(OUTCOMES[outcome](name));
  };
  const hints = `${base}/hints`;
  return [
    card("Add a list of terms", termsForm(adding, hints, state.types)),
    card("Add a model", modelForm(adding, hints)),
    card("Add another system's predictions", predictionsForm(adding, hints)),
    card("Add a language model", languageModelForm(adding, hints, state.language_model)),
  ];
}

/** Adds the project's new types to the forms in `element`, and leaves what the lead has entered. */
export function offerTypes(element, types) {
  const select = element.querySelector("select[name=type]");
  const offered = [...select.options].map(({ value }) => value);
  select.append(...types.filter((name) => !offered.includes(name)).map((name) => h("option", { value: name }, name)));
}

const replaceTick = () => tick("Replace a hint of the same name", { name: "replace" });

function termsForm(adding, hints, types) {
  function send({ pasted, name, file, type, add_types, encoding, replace }) {
    if (!!pasted.trim() === !!file.name) throw new Error("Paste terms or choose a file, but not both.");
    const options = {
      add_types: !!add_types,
      replace: !!replace,
      ...(type && { type }),
      ...(encoding && { encoding }),
    };
    const list = file.name ? file : new File([pasted], name.trim() || `Pasted on ${new Date().toLocaleString("sv")}`);
    return upload(`${hints}/terms?${new URLSearchParams(options)}`, [list]);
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
      "Text, CSV, xlsx, or spaCy's or Prodigy's patterns, with up to a million names.",
    ),
    field("Type of the terms that have none", choice("type", options)),
    h(
      "details",
      h("summary", "More options"),
      field("Name of the pasted list", h("input", { name: "name", maxlength: 100 })),
      field("Encoding of the file", h("input", { name: "encoding", placeholder: "utf-8" })),
      tick("Add the list's types that the project lacks", { name: "add_types" }),
    ),
    replaceTick(),
    h("button.primary", "Add the terms"),
  );
}

function modelForm(adding, hints) {
  function send({ model, file, replace }) {
    if (!!model.trim() === !!file.name) throw new Error("Give a model's name or choose a zip, but not both.");
    if (file.name) return upload(`${hints}/model-file?replace=${!!replace}`, [file]);
    return post(`${hints}/model`, { model, replace: !!replace });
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
    adding(({ replace }, { elements }) => upload(`${hints}/predictions?replace=${!!replace}`, elements.files.files)),
    field(
      "Files",
      h("input", { name: "files", type: "file", multiple: true, required: true }),
      "This project's text with the other system's spans, in any format that alner reads.",
    ),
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
