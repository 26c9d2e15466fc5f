import { get, upload } from "../api.js";
import { card, choice, count, field, fill, form, h, notice, table, tick } from "../dom.js";

const FORMATS = [
  "text",
  "lines",
  "table",
  "jsonl",
  "conll",
  "conllu",
  "csv",
  "brat",
  "doccano",
  "label_studio",
  "prodigy",
  "pubtator",
  "spacy",
  "uima",
  "huggingface",
];

export async function show(body, project, refresh) {
  const base = `/projects/${project.id}`;

  async function add({ files, folder, labels, ...options }, element) {
    const chosen = [...element.elements.files.files, ...element.elements.folder.files];
    if (!chosen.length) throw new Error("Choose files or a folder first.");
    const query = new URLSearchParams([
      ...Object.entries(options).filter(([, value]) => value),
      ["labels", Boolean(labels)],
    ]);
    notice("Reading. A million sentences take some minutes.", "warning");
    const added = await upload(`${base}/uploads?${query}`, chosen);
    await refresh();
    const summary = `Added ${count(added.sentences)} sentences in ${count(added.documents)} documents; ${count(added.labelled)} have labels.`;
    notice(
      [summary, ...added.warnings.map((warning) => h("div", warning))],
      added.warnings.length ? "warning" : "fine",
    );
  }

  async function startFrom({ file }) {
    await upload(`${base}/start-model`, [file]);
    notice("That model now chooses and suggests, until 100 sentences are labelled.");
  }

  const { uploads } = await get(`${base}/status`);
  const text = (label, name, placeholder) => field(label, h("input", { name, placeholder }));
  fill(
    body,
    h(
      "div.columns",
      card(
        "Add text",
        form(
          add,
          field(
            "Files",
            h("input", { name: "files", type: "file", multiple: true }),
            "Text, CSV, xlsx, JSON, CoNLL, or another tool's export. Up to 5,000 files and 2 GB.",
          ),
          field("Or a folder", h("input", { name: "folder", type: "file", webkitdirectory: true })),
          tick("Import their labels, if they have any", { name: "labels", checked: true }),
          h(
            "details",
            h("summary", "If the files are not recognised"),
            field(
              "Format",
              choice("format", { "": "Recognise it", ...Object.fromEntries(FORMATS.map((name) => [name, name])) }),
            ),
            text("Encoding", "encoding", "utf-8"),
            text("Column of the text", "text_column"),
            text("Column of the tags", "tag_column"),
          ),
          h("button.primary", "Add"),
        ),
      ),
      h(
        "div",
        card(
          "In the project",
          table(
            ["Upload", "#Documents", "#Sentences"],
            uploads.map((u) => [h("bdi", u.name), count(u.documents), count(u.sentences)]),
          ),
        ),
        card(
          "Start from a model",
          form(
            startFrom,
            field(
              "Model",
              h("input", { name: "file", type: "file", accept: ".zip", required: true }),
              "Another project's download, or the zip of a run's model folder",
            ),
            h("button", "Use it"),
          ),
        ),
      ),
    ),
  );
}
