// One hint: what it finds, how well that agrees with people, and which types it stands for.

import { ask, card, choice, count, field, form, h, mark, plural, score, table } from "../dom.js";

const KINDS = {
  terms: "List of terms",
  hugging_face: "Hugging Face model",
  spacy: "spaCy pipeline",
  predictor: "alner model",
  predictions: "Predictions",
  language_model: "Language model",
};
const MAY_RECOVER = ["language_model", "hugging_face", "spacy", "predictor"];

/**
 * @param {object} hint As the API lists it.
 * @param {{types: string[], worker: object}} state The project's types, and its worker.
 * @param {Map<number, object>} editing The choices of types that are not saved, which outlast a redrawing.
 * @param {(method: string, path: string, body: ?object, message: string) => Promise} change Sends a change.
 */
export function hintCard(hint, { types, worker }, editing, change) {
  const path = `/hints/${hint.number}`;
  const { report } = hint;
  const remove = async () =>
    (await ask(`Remove ${hint.name}?`, "Remove it", h("p", "The model is made anew without it."))) &&
    change("DELETE", path, undefined, `Removed ${hint.name}.`);
  const retry = () => change("POST", `${path}/retry`, undefined, `${hint.name} is tried again.`);
  async function save(chosen) {
    await change("PATCH", path, { types: chosen }, "Saved. The model is made anew.");
    editing.delete(hint.number);
  }
  return card(
    null,
    h(
      "div.row",
      h("h2.grows", h("bdi", hint.name)),
      h("span.badge", KINDS[hint.kind] ?? hint.kind),
      report?.problem && MAY_RECOVER.includes(hint.kind) && h("button", { onclick: retry }, "Try again"),
      h("button", { onclick: remove }, "Remove"),
    ),
    report?.problem && h("p.callout.warning", report.problem, " Annotation goes on meanwhile."),
    !report && h("p.faint", waiting(worker)),
    report?.sentences > 0 && [h("p", agreement(report)), matches(report, types)],
    hint.host && h("p", calls(hint)),
    Object.keys(hint.types).length > 0 && typeMap(hint, types, editing, save),
  );
}

function waiting({ error, activity, is_running }) {
  if (error) return `Training has failed. ${error}`;
  if (activity) return `${activity}…`;
  return is_running ? "It is tried in a moment." : "It is tried once the project has text and a worker.";
}

function agreement({ precision, recall, labelled }) {
  if (precision === null && recall === null) return "Its precision and recall appear once people have marked spans.";
  const share = (number) => `${Math.round(100 * number)}%`;
  return [
    h("strong", `Precision ${score(precision)}, recall ${score(recall)}. `),
    `In ${plural(labelled, "labelled sentence")}, `,
    precision === null ? "it found nothing" : `people agreed with ${share(precision)} of its spans`,
    recall === null ? "." : `, and it found ${share(recall)} of theirs.`,
  ];
}

function matches({ matches, sentences, examples }, types) {
  const row = ({ before, text, after, label, occurrences }) => [
    h("span.marked", { dir: "auto" }, before, mark(types, label, text), after),
    count(occurrences),
  ];
  const summary = `It marks ${plural(matches, "span")} in ${plural(sentences, "sentence")} of the text`;
  return (
    matches > 0 && [h("p", `${summary}. These are the commonest.`), table(["Example", "#Times"], examples.map(row))]
  );
}

function calls({ counts, budget, host }) {
  const { calls = 0, ...others } = counts;
  const faults = Object.entries(others).filter(([, number]) => number > 0);
  return [
    `${count(calls)} of at most ${plural(budget, "sentence")} have been sent to ${host}.`,
    faults.map(([what, number]) => h("small", ` ${what[0].toUpperCase()}${what.slice(1)}: ${count(number)}.`)),
  ];
}

function typeMap({ number, types: stored, kind }, types, editing, save) {
  const own = Object.keys(stored);
  const shown = editing.get(number) ?? stored;
  const options = { "": "Ignore it", ...Object.fromEntries(types.map((name) => [name, name])) };
  const chosen = ({ elements }) =>
    Object.fromEntries(own.map((name, at) => [name, elements[`own${at}`].value || null]));
  const select = (name, at) =>
    field(h("bdi", name || "Terms without a type"), choice(`own${at}`, options, shown[name] ?? ""));
  const element = form(
    (_, sent) => save(chosen(sent)),
    h("div.type-map", own.map(select)),
    h("button", "Save the types"),
  );
  element.addEventListener("change", () => editing.set(number, chosen(element)));
  if (kind !== "terms") return [h("h3", "What its types stand for"), element];
  return h("details", { open: editing.has(number) }, h("summary", "What its types stand for"), element);
}
