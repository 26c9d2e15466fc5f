// The tab Progress: how much is labelled, how good the model is, and whether to go on.

import { card, colour, count, h, plural, progressBar, score, table, when } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { itemPath } from "../paths.js";
import { chart } from "./chart.js";
import { flattery } from "./errors.js";
import { finishing } from "./finishing.js";
import { modelState } from "./model.js";

const VERDICTS = { "go on": "Go on", slowing: "Slowing down", stop: "You can stop", done: "Nothing left to ask" };
const MIN_AUDIT = 30; // sentences, as in the monitor

export async function show(body, project) {
  const update = await keepFresh(body, `/projects/${project.id}/status`, (status) =>
    content(project, status, () => update()),
  );
}

function content(project, status, update) {
  const { monitor, labelled, sentences } = status;
  const isActive = project.kind === "active";
  const goal = isActive && sentences > 0 && finishing(project, status, update);
  const aimsAtModel = isActive && !status.finishing;
  const model = modelState(status);
  const amount = `of ${plural(sentences, "sentence")}, with ${plural(labelled.tokens, "token")} (words and punctuation).`;
  return [
    !sentences && project.role !== "lead" && h("p.callout", "This project has no text yet."),
    sentences > 0 && problem(status.worker, isActive),
    status.finishing && goal,
    h(
      "div.tiles",
      tile("Labelled", count(labelled.sentences), amount, labelled.audited > 0 && audited(status)),
      aimsAtModel && estimate(status, project.settings.audit_size),
      aimsAtModel &&
        tile("Advice", VERDICTS[monitor.verdict] ?? "–", monitor.advice ?? "It comes after the first batch."),
      tile(
        "Model",
        model.title,
        model.seen,
        model.doing,
        status.worker.activity && progressBar(status.worker.activity),
      ),
    ),
    aimsAtModel && monitor.estimate && status.uncovered.map((upload) => notCovered(upload, status.audit_ended)),
    aimsAtModel && [card(null, charts(monitor)), goal],
    h("div.columns", card("People", people(status.people)), card("Types", types(status, aimsAtModel))),
    card("Comments", comments(project, status.comments)),
  ];
}

function tile(title, value, ...details) {
  const lines = details.filter(Boolean).map((detail) => h("small", detail));
  return h("div.card.tile", h("small", title), h("strong", value), lines);
}

function audited({ labelled, trains_on_audit }) {
  const use = trains_on_audit
    ? "each of which tests a model that has not seen it. The saved model learns from them too."
    : "which test the model, and are not trained on.";
  return `The audit has ${count(labelled.audited)} of them: random sentences, ${use}`;
}

function problem(worker, isActive) {
  if (worker.error) {
    return h("p.callout.problem", h("strong", "Training has failed. "), worker.error, " Annotation goes on meanwhile.");
  }
  const meanwhile = isActive ? ", and people get random sentences once the queue is empty" : "";
  const text = `No worker has this project at the moment. Until one does, the model is not trained${meanwhile}.`;
  return !worker.is_running && h("p.callout.warning", text);
}

function notCovered({ name, share, audited, waiting }, hasEnded) {
  const done = audited ? `only ${plural(audited, "sentence")}` : "no sentence";
  const next = waiting
    ? "Until the audit has caught up, every second item is a random sentence of it."
    : hasEnded
      ? "The audit has ended, since labels come from a linked tool."
      : "To cover it, raise the size of the audit under Settings.";
  return h(
    "p.callout.warning",
    h("strong", "F1 does not cover ", h("bdi", name), " yet. "),
    `That upload is ${Math.round(100 * share)}% of the text, and ${done} of it has been labelled for the audit. ${next}`,
  );
}

function estimate({ monitor, labelled, uncovered, audit_ended, audit_corrected: corrected }, auditSize) {
  const { estimate: found, estimate_note: note } = monitor;
  const meaning = "F1 is 1 if the model finds every entity exactly, and nothing else.";
  if (!found && note)
    return tile("F1", "–", meaning, note, `It needs ${MIN_AUDIT} audit sentences that are new to the model.`);
  if (!found && audit_ended && labelled.audited < MIN_AUDIT) {
    return tile("F1", "–", meaning, "Labels from a linked tool cannot measure the model, so the audit has ended.");
  }
  if (!found && labelled.audited >= MIN_AUDIT) return tile("F1", "–", meaning, "It comes with the next model.");
  if (!found && auditSize < MIN_AUDIT) {
    return tile(
      "F1",
      "–",
      meaning,
      `It is not measured, since the audit's size is ${auditSize}. Set that to ${MIN_AUDIT} or more under Settings.`,
    );
  }
  if (!found) {
    const needed = `It is measured once ${MIN_AUDIT} audit sentences are labelled, which needs 300 or more added without labels.`;
    return tile("F1", "–", meaning, needed);
  }
  const [value, low, high] = found.f1;
  const interval = `Its 95% interval is ${score(low)} to ${score(high)}, from ${count(found.sentences)} audit sentences.`;
  const title = uncovered.length ? "F1 on the earlier text" : "F1";
  return tile(title, score(value), meaning, interval, note, corrected > 0 && flattery(corrected));
}

function charts({ history = [], lines = {} }) {
  const of = (...names) =>
    history.filter((point) => names[0] in point).map((point) => [point.sentences, ...names.map((name) => point[name])]);
  const smoothed = (name) => of(name).map(([sentences], place) => [sentences, lines[name][place][1]]);
  const missing = "It appears after a few batches, if 200 sentences or more were added without labels.";
  const last = Math.max(...history.map((point) => point.sentences));
  const ofAgreement = {
    last,
    values: ["vsa", "sa"].flatMap((name) => [...of(name), ...smoothed(name)]).map(([, value]) => value),
  };
  return h(
    "div.figures",
    chart(
      {
        title: "F1 by the audit",
        meaning: "While it rises, more labels help. The band is the 95% interval, which narrows as the audit grows.",
        missing,
      },
      { points: of("f1_estimate"), line: of("f1_estimate"), band: of("f1_low", "f1_high") },
      { last },
    ),
    chart(
      {
        title: "Models' agreement on random text (VSA)",
        meaning: "Models trained on different parts of the labels agree more as there is less left to learn.",
        missing,
      },
      { points: of("vsa"), line: smoothed("vsa") },
      ofAgreement,
    ),
    chart(
      {
        title: "Models' agreement on chosen text (SA)",
        meaning: "Once this is as high as on random text, the hard sentences are used up.",
        missing,
      },
      { points: of("sa"), line: smoothed("sa") },
      ofAgreement,
    ),
  );
}

function people(rows) {
  const row = (person) => [
    h("bdi", person.user),
    count(person.items),
    count(person.skipped),
    count(person.settled),
    count(person.seconds / 60),
    person.seconds_an_item?.toFixed(1) ?? "–",
  ];
  const headings = ["Name", "#Items", "#Skipped", "#Settled", "#Minutes", "#Seconds an item"];
  const meaning =
    "Items have that person's labels. To settle one is to decide it as a lead. Time is that in the editor.";
  return [table(headings, rows.map(row)), rows.length > 0 && h("small", meaning)];
}

function types({ spans, types, monitor }, hasAudit) {
  const recalls = new Map(Object.entries(monitor.estimate?.recall ?? {}));
  const range = (found) => (found ? `${score(found[0])} (${score(found[1])} to ${score(found[2])})` : "–");
  const row = (name) => [
    h("bdi.swatch", { "--colour": colour(types, name) }, name),
    count(spans[name]),
    ...(hasAudit ? [range(recalls.get(name))] : []),
  ];
  const meaning = "Recall is the share of the audit's spans of a type that the model finds, with its 95% interval.";
  return [
    table(["Type", "#Spans", ...(hasAudit ? ["#Recall"] : [])], types.map(row)),
    hasAudit && types.length > 0 && h("small", meaning),
  ];
}

function comments(project, rows) {
  const row = ({ user, comment, time, item }) => [
    h("bdi", user),
    h("bdi", comment),
    when(time),
    h("a", { href: itemPath(project.id, item) }, "Show"),
  ];
  return table(["By", "Comment", "When", "#"], rows.map(row));
}
