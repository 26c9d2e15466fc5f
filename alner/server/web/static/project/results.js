// The tab Results: the labels, the models and the backup, and the log of who took them.

import { download, post, queryOf } from "../api.js";
import { card, choice, field, fill, form, h, marked, table, tick, when } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { finalModels } from "./final-models.js";
import { modelState } from "./model.js";

const FORMATS = {
  jsonl: "JSON Lines, which holds everything",
  conll: "CoNLL columns",
  conllu: "CoNLL-U",
  csv: "CSV, a token a row",
  brat: "brat",
  uima: "UIMA CAS XMI, for INCEpTION",
  conll2002: "CoNLL 2002, for INCEpTION",
  doccano: "doccano",
  label_studio: "Label Studio",
  prodigy: "Prodigy",
  huggingface: "Hugging Face parquet",
  alner: "alner's columnar file",
  redacted: "Redacted text: every document, with each span replaced by its type",
};

export async function show(body, project) {
  const base = `/projects/${project.id}`;
  const state = h("div");
  const log = h("div");
  const found = h("div");
  const whose = choice("annotator", { "": "Everybody's" });

  const update = await keepFresh(state, `${base}/status`, (status) => {
    const row = (event) => [when(event.time), h("bdi", event.user), event.what];
    fill(log, table(["When", "Who", "What"], status.events.map(row)));
    const others = status.people.filter(({ user }) => ![...whose.options].some((option) => option.value === user));
    whose.append(...others.map(({ user }) => h("option", { value: user }, user)));
    const { title, seen, doing } = modelState(status);
    return h("p", h("strong", `${title}.`), " ", [seen, doing].filter(Boolean).join(" "));
  });

  async function tag({ text }) {
    fill(found, h("p.faint", "Tagging. The first time takes a moment."));
    const { spans } = await post(`${base}/predict`, { texts: [text] }).finally(() => fill(found));
    fill(found, marked(text, spans[0], project.types));
  }

  const saving = (path) => (values) => download(`${base}/${path}?${queryOf(values)}`).then(update);
  fill(
    body,
    h(
      "div.columns",
      h(
        "div",
        card(
          "Annotations",
          form(
            saving("export"),
            field("Format", choice("format", FORMATS)),
            field("Whose labels", whose),
            tick("Every document", { name: "whole" }, "With the model's labels wherever nobody has read."),
            tick("Each annotator's own version", { name: "each_version" }, "Also where another answer holds."),
            h("button.primary", "Export"),
          ),
          form(saving("terms"), h("button", "Export the names as terms")),
        ),
        card(
          "Keeping it all",
          h(
            "p",
            "A backup has the text, every answer, the settings, the hints and the models. The history is a table of every answer.",
          ),
          h(
            "div.row",
            form(saving("backup"), h("button", "Back up")),
            form(saving("history"), h("button", "Export the history")),
          ),
        ),
      ),
      card(
        "The model at work",
        state,
        h(
          "p.callout.warning",
          "The model contains words from your texts, in a form that can be recovered. Guard it as you do them.",
        ),
        form(saving("model"), h("button.primary", "Download the model")),
        form(
          tag,
          field("Try it", h("textarea", { name: "text", rows: 3, required: true, dir: "auto" })),
          h("button", "Tag"),
        ),
        found,
      ),
    ),
    await finalModels(base, update),
    card("Log", log),
  );
}
