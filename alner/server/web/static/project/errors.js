// The tab Errors: the saved model's mistakes on the audit.

import { card, count, h, marked, plural, score, table } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { itemPath } from "../paths.js";

const KINDS = {
  missed: ["Missed", "People's spans that nothing of the model's overlaps."],
  spurious: ["Spurious", "The model's spans that none of people's overlaps."],
  boundary: ["Wrong edges", "The spans overlap, and their edges differ."],
  type: ["Wrong type", "The edges are right, and the type is wrong."],
};
const NONE = "No such span";

/** What must be said beside an estimate, once audit sentences were corrected towards the model. */
export const flattery = (corrected) =>
  `In the audit, ${plural(corrected, "sentence")} got the model's version in the review, which flatters the estimate.`;

export function show(body, project) {
  return keepFresh(body, `/projects/${project.id}/errors`, ({ errors, is_outdated, corrected }) => {
    if (is_outdated)
      return card(null, h("p.faint", "The types or the labels have changed. This appears again with the next model."));
    if (!errors)
      return card(
        null,
        h(
          "p.faint",
          "This appears once there is a model and an audit with answers. Only active learning has an audit.",
        ),
      );
    return [
      corrected > 0 && h("p.callout.warning", flattery(corrected)),
      card("The saved model on the audit", scores(errors)),
      h(
        "div.columns",
        card("Confusion", confusion(errors)),
        card("Seen and unseen mentions", mentions(errors.mentions)),
      ),
      Object.entries(errors.kinds).map(([kind, found]) => examples(kind, found, project)),
    ];
  });
}

const interval = (found) => (found ? [score(found[0]), h("small", `${score(found[1])} to ${score(found[2])}`)] : "–");

function scores({ all, types }) {
  const row = ([name, { precision, recall, f1, support }]) => [
    h("bdi", name),
    ...[precision, recall, f1].map(interval),
    count(support),
  ];
  return [
    table(["Type", "#Precision", "#Recall", "#F1", "#Spans"], [...Object.entries(types), ["All types", all]].map(row)),
    h("small", "Each score has its 95% interval under it. Every sentence was tagged by a model that had not seen it."),
  ];
}

function confusion({ types, confusion }) {
  const names = [...Object.keys(types), null];
  const most = Math.max(...confusion.map((each) => each.count));
  function cell(gold, predicted) {
    const found = confusion.find((each) => each.gold === gold && each.predicted === predicted);
    const shade = { "--share": Math.sqrt(found?.count / most) };
    return found ? h(gold === predicted ? "span.shaded" : "span.shaded.wrong", shade, count(found.count)) : "";
  }
  const row = (gold) => [h("bdi", gold ?? NONE), ...names.map((predicted) => cell(gold, predicted))];
  return [
    table(["People", ...names.map((name) => `#${name ?? NONE}`)], names.map(row)),
    h("small", "A column is the type that the model gave to exactly the same stretch of text."),
  ];
}

function mentions({ seen, unseen }) {
  const row = ([name, { recall, support }]) => [name, interval(recall), count(support)];
  return [
    table(["Mentions", "#Recall", "#Spans"], Object.entries({ Seen: seen, Unseen: unseen }).map(row)),
    h("small", "A mention is seen if somebody has marked it outside the audit."),
  ];
}

function examples(kind, found, { id, types }) {
  const [title, meaning] = KINDS[kind];
  const example = ({ text, gold, predicted, item, count: times }) =>
    h(
      "div.version",
      h(
        "div.row",
        h("small.grows", times > 1 ? `People, ${count(times)} times` : "People"),
        item && h("a", { href: itemPath(id, item) }, "Open"),
      ),
      marked(text, gold, types),
      h("small", "The model"),
      marked(text, predicted, types),
    );
  return h(
    "details.card",
    h("summary", `${title}: ${count(found.count)}`),
    h("p.faint", meaning),
    found.examples.map(example),
  );
}
