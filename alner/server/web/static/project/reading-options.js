// What a lead can say about files that are not recognised. The readers' errors name these fields.

import { choice, field, h } from "../dom.js";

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
  "webanno",
  "bioc",
  "huggingface",
  "argilla",
  "records",
  "entities",
  "html",
];

/** Makes a labelled field for one line of text. */
export const textField = (label, name, placeholder) => field(label, h("input", { name, placeholder }));

/** Makes the folded part of a form that has the options, and any `further` fields. */
export function readingOptions(...further) {
  const formats = { "": "Recognise it", ...Object.fromEntries(FORMATS.map((name) => [name, name])) };
  return h(
    "details",
    h("summary", "If the files are not recognised"),
    field("Format", choice("format", formats)),
    textField("Encoding", "encoding", "auto"),
    textField("Column of the text", "text_column"),
    textField("Column of the tokens", "token_column"),
    textField("Column of the tags", "tag_column"),
    textField("Outside tag", "outside", "O"),
    further,
    textField("Sheet", "sheet"),
    textField("Field of the records", "records"),
    textField("Field of the spans", "spans_field"),
    textField("Keys of a span", "span_keys", "start,end,label"),
    field(
      "Ends of the spans",
      choice("ends", { "": "Recognise them", exclusive: "exclusive", inclusive: "inclusive" }),
    ),
  );
}
