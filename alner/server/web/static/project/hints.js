// The tab Hints: what the lead knows already, how each hint is doing, and the choice of an encoder.

import { api } from "../api.js";
import { card, count, fill, h, notice, table, tick } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { hintCard } from "./hint-card.js";
import { addForms, offerTypes } from "./hint-forms.js";

export async function show(body, project) {
  const base = `/projects/${project.id}`;
  const list = h("div");
  const adding = h("div");
  const editing = new Map(); // by a hint's number, the types that the lead has chosen and not saved

  async function change(method, path, sent, message) {
    try {
      await api(method, base + path, sent);
      notice(message);
    } finally {
      await update();
    }
  }

  const set = (settings, message) => change("PATCH", "", { settings }, message);
  const update = await keepFresh(list, `${base}/hints`, (state) => {
    if (!adding.hasChildNodes())
      fill(
        adding,
        addForms(base, state, () => update()),
      );
    offerTypes(adding, state.types);
    return [
      state.hints.length === 0 && introduction(),
      state.hints.map((hint) => hintCard(hint, state, editing, change)),
      state.hints.length > 0 && state.reads_hints && finalModel(state, set),
      state.encoders.length > 0 && encoders(state, set),
    ];
  });
  fill(body, h("div.columns", list, adding));
}

function introduction() {
  return card(
    "No hints yet",
    h("p", "A hint is something that you have already: a list of names, another model, or another system's output."),
    h(
      "p",
      "It gives suggestions and a first model before anybody has annotated. ",
      "As answers come, the model learns how far to trust it, so a poor hint does little harm.",
    ),
  );
}

function finalModel({ keep_hints }, set) {
  const onchange = ({ target }) => set({ keep_hints: !target.checked }, "Saved. The next model follows this.");
  return card(
    "The model that you download",
    keep_hints
      ? h("p", "It holds your lists of terms, and runs a model that you gave as a hint whenever it predicts.")
      : h("p", "It holds no hint, and runs none. It cannot be downloaded until it has been made so."),
    tick(
      "Make it predict without any hint",
      { checked: !keep_hints, onchange },
      "It then learns from the hints' work on this text. It is smaller and faster, and usually less accurate.",
    ),
  );
}

function encoders({ encoders, encoder_scores, compare_encoders }, set) {
  const scores = new Map(encoder_scores.map((score) => [score.name, score]));
  const inUse = encoder_scores.find((score) => score.is_chosen)?.name ?? encoders[0].name;
  const row = ({ name, megabytes, work }) => [
    [name, name === inUse && [" ", h("span.badge", { "data-kind": "done" }, "in use")]],
    `${count(megabytes)} MB`,
    work === 1 ? "fastest" : `${work} times slower`,
    scores.get(name)?.loss.toFixed(2) ?? "–",
  ];
  const download = encoders.slice(1).reduce((sum, { megabytes }) => sum + megabytes, 0);
  const onchange = ({ target }) => set({ compare_encoders: target.checked }, "Saved.");
  return card(
    "Encoder",
    h("p", "The encoder is the pretrained model that reads the text. Another one may suit your text better."),
    table(["Encoder", "#Download", "#Speed", "#Loss"], encoders.map(row)),
    compare_encoders && h("p.faint", comparison(encoder_scores, encoders)),
    tick(
      "Compare them, and use one that is clearly better",
      { checked: compare_encoders, onchange },
      `The server downloads ${count(download)} MB for this.`,
    ),
  );
}

function comparison(scores, encoders) {
  if (!scores.length) return "They are first compared once 20 sentences outside the audit are labelled.";
  const missing = scores.length < encoders.length ? " One without a loss could not be downloaded." : "";
  return `The loss says how badly each predicted ${scores[0].sentences} labelled sentences that it had not seen. Lower is better.${missing}`;
}
