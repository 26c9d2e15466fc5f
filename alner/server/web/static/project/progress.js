import { get } from "../api.js";
import { card, colour, count, fill, h, score, table, when } from "../dom.js";
import { chart } from "./chart.js";

const VERDICTS = { "go on": "Go on", slowing: "Slowing down", stop: "You can stop" };
const REFRESH = 5000; // milliseconds

export async function show(body, project) {
  const status = await get(`/projects/${project.id}/status`);
  const { monitor, labelled } = status;
  fill(
    body,
    !project.sentences && h("p.callout", "This project has no text yet. ", h("a", { href: "#text" }, "Add some"), "."),
    project.sentences > 0 && problem(status.worker),
    h(
      "div.tiles",
      tile(
        "Labelled",
        count(labelled.sentences),
        `of ${count(project.sentences)} sentences; ${count(labelled.tokens)} tokens`,
      ),
      project.kind === "active" && [
        estimate(monitor.estimate, labelled),
        tile("Advice", VERDICTS[monitor.verdict] ?? "–", advice(monitor)),
      ],
      tile(
        "Model",
        status.worker.activity || (status.model_time ? "Up to date" : "None yet"),
        status.model_time && `Saved ${when(status.model_time)}`,
      ),
    ),
    project.kind === "active" && card(null, charts(monitor)),
    h("div.columns", card("People", people(status.people)), card("Types", types(project, status))),
    card(
      "Comments",
      table(
        ["By", "Comment", "When", "#"],
        status.comments.map((c) => [
          c.user,
          h("bdi", c.comment),
          when(c.time),
          h("a", { href: `/projects/${project.id}/annotate?item=${c.item}` }, "Show"),
        ]),
      ),
    ),
  );
  const again = () =>
    body.isConnected &&
    (document.hidden ? Promise.reject() : show(body, project)).catch(() => setTimeout(again, REFRESH));
  setTimeout(again, REFRESH);
}

const tile = (title, value, detail) =>
  h("div.card.tile", h("small", title), h("strong", value), h("small", detail || null));

function problem(worker) {
  if (worker.error)
    return h("p.callout.problem", h("strong", "Training has failed. "), worker.error, " Annotation goes on meanwhile.");
  return (
    !worker.is_running &&
    h("p.callout.warning", "No worker has this project at the moment. Until one does, people get random sentences.")
  );
}

function estimate(found, labelled) {
  if (!found)
    return tile(
      "F1",
      "–",
      `It takes a project of 300 sentences or more, and 30 audit sentences; ${labelled.audited} are labelled`,
    );
  const [value, low, high] = found.f1;
  return tile(
    "F1",
    score(value),
    `95% interval ${score(low)} to ${score(high)}, from ${count(found.sentences)} audit sentences`,
  );
}

function advice({ advice, forecast }) {
  const gain =
    forecast && ` Another ${count(forecast.tokens)} tokens would add about ${score(forecast.gain[0])} to F1.`;
  return (advice ?? "It comes after the first batches.") + (gain ?? "");
}

function charts({ history = [], lines = {} }) {
  const of = (...names) =>
    history
      .filter((point) => names[0] in point)
      .map((point) => [point.tokens_read, ...names.map((name) => point[name])]);
  const later = "It appears after a few batches, in a project of 200 sentences or more.";
  return h(
    "div.figures",
    chart(
      "F1 by the audit, with its 95% interval",
      { points: of("f1_estimate"), line: of("f1_estimate"), band: of("f1_low", "f1_high") },
      later,
    ),
    chart("Models' agreement on random text (VSA)", { points: of("vsa"), line: lines.vsa }, later),
    chart("Models' agreement on chosen text (SA)", { points: of("sa"), line: lines.sa }, later),
  );
}

function people(rows) {
  const row = (p) => [
    p.user,
    count(p.items),
    count(p.skipped),
    count(p.seconds / 60),
    p.seconds_an_item?.toFixed(1) ?? "–",
  ];
  return table(["Name", "#Items", "#Skipped", "#Minutes", "#Seconds an item"], rows.map(row));
}

function types(project, { spans, monitor }) {
  const recall = (name) =>
    monitor.estimate && Object.hasOwn(monitor.estimate.recall, name) ? monitor.estimate.recall[name] : null;
  const range = (found) => (found ? `${score(found[0])} (${score(found[1])} to ${score(found[2])})` : "–");
  const row = ([name, number]) => [
    h("bdi.swatch", { "--colour": colour(project.types, name) }, name),
    count(number),
    range(recall(name)),
  ];
  return table(["Type", "#Spans", "#Recall"], Object.entries(spans).map(row));
}
