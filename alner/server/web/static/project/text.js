// The tab Text: uploads, and a model to start from.

import { api, get, upload } from "../api.js";
import {
  card,
  choice,
  count,
  dialog,
  field,
  fill,
  form,
  h,
  languageName,
  notice,
  plural,
  table,
  tick,
  when,
} from "../dom.js";
import { DropZone } from "../drop-zone.js";
import { readingOptions } from "./reading-options.js";

export async function show(body, project, showHeading) {
  const base = `/projects/${project.id}`;
  const uploadList = h("div");
  const startState = h("div");
  const zone = new DropZone(
    "Text, Word, PDF, HTML, CSV, xlsx, JSON, CoNLL, or another tool's export. Up to 5,000 files and 2 GB.",
  );

  /** It touches no form, since the lead may be typing by the time an upload ends. */
  async function showState() {
    const [{ uploads, start_model }] = await Promise.all([get(`${base}/status`), showHeading()]);
    const row = ({ name, documents, sentences }) => [h("bdi", name), count(documents), count(sentences)];
    fill(uploadList, table(["Upload", "#Documents", "#Sentences"], uploads.map(row)));
    fill(startState, start_model && describedStart(start_model, dropStart));
  }

  async function add({ files, folder, labels, ...options }) {
    const chosen = zone.files;
    if (!chosen.length) throw new Error("Choose files or a folder first.");
    const given = { ...Object.fromEntries(Object.entries(options).filter(([, value]) => value)), labels: !!labels };
    const added = await addAsking((repeats) =>
      upload(`${base}/uploads?${new URLSearchParams({ ...given, repeats })}`, chosen),
    );
    if (!added) return notice("Nothing was added.");
    zone.forget(chosen);
    await showState();
    const warnings = added.warnings.map((warning) => h("div", warning));
    notice([summaryOf(added), warnings], warnings.length ? "warning" : "fine");
  }

  async function startFrom({ file }, element) {
    await upload(`${base}/start-model`, [file]);
    element.reset();
    await showState();
    notice("The project starts from that model. Progress shows when it is ready.");
  }

  async function dropStart() {
    await api("DELETE", `${base}/start-model`);
    await showState();
    notice("The project now learns from its own labels alone.");
  }

  await showState();
  const start = card("Start from a model", startState, startForm(startFrom));
  fill(
    body,
    h("div.columns", card("Add text", addForm(add, zone)), h("div", card("In the project", uploadList), start)),
  );
}

/** Calls `send` with what is to become of repeated text, and asks the lead if there is any. Null if they decline. */
async function addAsking(send) {
  try {
    return await send("ask");
  } catch (error) {
    if (error.status !== 409) throw error;
    notice(null);
    const repeats = await askAboutRepeats(error.message);
    return repeats ? send(repeats) : null;
  }
}

function askAboutRepeats(finding) {
  const answer = (selector, value, text) => h(selector, { onclick: () => opened.close(value) }, text);
  const opened = dialog(
    "Some of this text is in the project already",
    finding.split("\n").map((line) => h("p", h("bdi", line))),
    h(
      "p",
      "If you add only what is new, the files' labels go onto the sentences that are there and have none. Of an export of this project, your edits are taken. Repair can undo all of it.",
    ),
    h(
      "div.row",
      answer("button.primary", "merge", "Add only what is new"),
      answer("button", "update", "The same, and replace any labels"),
      answer("button", "add", "Add all of it again"),
      answer("button", "", "Cancel"),
    ),
  );
  return new Promise((resolve) => opened.addEventListener("close", () => resolve(opened.returnValue)));
}

function summaryOf({ sentences, documents, labelled, updated, language }) {
  const text = sentences
    ? `Added ${plural(sentences, "sentence")} in ${plural(documents, "document")}.`
    : "No text is new.";
  const imported = labelled > 0 && ` Imported the labels of ${plural(labelled, "sentence")}.`;
  const changed = updated > 0 && ` Updated the labels of ${plural(updated, "item")}.`;
  return [text, imported, changed, ` The project's language is ${languageName(language)}.`];
}

function addForm(submit, zone) {
  const empty = { "": "Recognise them", labelled: "labelled", unlabelled: "unlabelled" };
  return form(
    submit,
    zone.element,
    tick("Import their labels, if they have any", { name: "labels", checked: true }),
    readingOptions(field("Documents without spans", choice("empty", empty))),
    h("button.primary", "Add"),
  );
}

function startForm(submit) {
  return form(
    submit,
    field(
      "Model",
      h("input", { name: "file", type: "file", accept: ".zip", required: true }),
      "Another project's download, or the zip of a run's model folder. Its types are added to the project.",
    ),
    h("button", "Use it"),
  );
}

function describedStart({ time, is_used }, drop) {
  const effect = is_used
    ? "Each fit builds on it, and on the project's own labels."
    : "The project has enough labels of its own by now, so it has no effect any more.";
  return h(
    "p",
    `The project was given a model on ${when(time)}. ${effect} `,
    h("button.link", { onclick: drop }, "Drop it"),
  );
}
