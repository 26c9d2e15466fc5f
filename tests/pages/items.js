// Items as the server shows them, for the tests.

/** Returns the range of `part` in `text`, with a label if one is given. */
export function spanOf(text, part, label) {
  const start = text.indexOf(part);
  return { start, end: start + part.length, ...(label && { label }) };
}

/** Makes an item whose words are separated by spaces. `spans` and `suggested` are `[text, label, origin]`. */
export function itemOf(text, { spans = null, suggested = [], start = 0, ...fields } = {}) {
  const located = ([part, label]) => spanOf(text, part, label);
  return {
    number: 1,
    revision: 0,
    document: "notes",
    document_row: 0,
    start,
    end: start + text.length,
    before: "",
    text,
    after: "",
    tokens: [...text.matchAll(/\S+/g)].map((word) => [word.index, word.index + word[0].length]),
    breaks: [],
    asked: null,
    suggested: suggested.map(located),
    spans: spans?.map(located) ?? null,
    origins: spans?.map(([, , origin]) => origin ?? "own") ?? null,
    status: spans ? "done" : "new",
    is_joined: false,
    comment: "",
    types: ["LOC", "ORG"],
    type_ids: [0, 1],
    pages: [],
    ...fields,
  };
}

/** Returns a draft's spans as "text:label", sorted. */
export const labelsOf = (draft) => draft.spans.map((span) => `${draft.textOf(span)}:${span.label}`).sort();

/** Selects the words of `part`. */
export const select = (draft, part) => draft.cursor.selectRange(spanOf(draft.item.text, part));

/** An error as api.js throws it. */
export const failure = (status, message = "No.") => Object.assign(new Error(message), { status });

/** Stands in for `localStorage`. */
export function memoryStorage() {
  const slots = new Map();
  return {
    get length() {
      return slots.size;
    },
    key: (place) => [...slots.keys()][place],
    getItem: (key) => slots.get(key),
    setItem: (key, value) => slots.set(key, value),
    removeItem: (key) => slots.delete(key),
  };
}
