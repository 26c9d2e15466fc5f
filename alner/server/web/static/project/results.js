import { download, get, post } from "../api.js";
import { card, choice, field, fill, form, h, marked, table, when } from "../dom.js";

const FORMATS = {
  jsonl: "JSON Lines, which holds everything",
  conll: "CoNLL columns",
  conllu: "CoNLL-U",
  csv: "CSV, a token a row",
  brat: "brat",
  doccano: "doccano",
  label_studio: "Label Studio",
  prodigy: "Prodigy",
  huggingface: "Hugging Face parquet",
  alner: "alner's columnar file",
};

export async function show(body, project) {
  const [base, log, found] = [`/projects/${project.id}`, h("div"), h("div")];

  async function showLog() {
    const { events } = await get(`${base}/status`);
    fill(
      log,
      table(
        ["When", "Who", "What"],
        events.map((event) => [when(event.time), event.user, event.what]),
      ),
    );
  }

  async function tag({ text }) {
    fill(found, h("p.faint", "Tagging. The first time takes a moment."));
    const { spans } = await post(`${base}/predict`, { texts: [text] }).finally(() => fill(found));
    fill(found, marked(text, spans[0], project.types));
  }

  const saving = (path) => (values) => download(`${base}/${path}?${new URLSearchParams(values)}`).then(showLog);
  await showLog();
  fill(
    body,
    h(
      "div.columns",
      h(
        "div",
        card(
          "Annotations",
          form(saving("export"), field("Format", choice("format", FORMATS)), h("button.primary", "Export")),
        ),
        card(
          "Keeping it all",
          h(
            "p",
            "A backup has the text, every answer, the settings and the model. The history is a table of every answer.",
          ),
          h(
            "div.row",
            form(saving("backup"), h("button", "Back up")),
            form(saving("history"), h("button", "Export the history")),
          ),
        ),
      ),
      card(
        "Model",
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
    card("Log", log),
  );
}
