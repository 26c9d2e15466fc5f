// The card under Progress that sets a goal for the whole text, shows the way there, and hands over the result.

import { api, download } from "../api.js";
import { card, choice, count, dialog, field, form, h, plural, table, tick } from "../dom.js";

const MEASURES = {
  exact: "Exact: its start, its end and its type are right",
  masked: "Masked: all its letters and digits are covered, as for a redaction",
};

/** Makes the card. `update` redraws the page. Without a goal, only a lead has it. */
export function finishing(project, status, update) {
  const base = `/projects/${project.id}`;
  const isLead = project.role === "lead";
  const found = status.finishing;
  const edit = () => goalDialog(base, status, update);
  if (!found) {
    const offer =
      "Do you need these very documents labelled or redacted? With a goal, people read only what is at risk, the model labels the rest, and a random sample certifies the result.";
    return isLead && card("Finish the collection", h("p", offer), h("button", { onclick: edit }, "Set a goal"));
  }
  const hasForecast = found.costs && found.stage !== "certified";
  return card(
    "Finish the collection",
    h("p", "The goal is ", h("strong", found.in_words), ", at 95% confidence."),
    h(`p.callout${found.stage === "waiting" || found.voided ? ".warning" : ""}`, { role: "status" }, found.message),
    found.awaited?.length > 0 &&
      h(
        "p",
        found.awaited.map((item) => [h("a", { href: `${base}/annotate?item=${item}` }, `Label item ${item}`), " "]),
      ),
    found.read != null && h("p", amounts(found)),
    hasForecast &&
      table(
        ["Recall", "#Time left", "#By hand"],
        found.costs.map(([recall, low, high]) => [
          recall,
          `${duration(low)} to ${duration(high)}`,
          duration(found.hours_by_hand),
        ]),
      ),
    isLead &&
      h(
        "div.row",
        found.stage === "certified" && results(base, found.goal),
        h("button", { onclick: edit }, "Change the goal"),
      ),
  );
}

function amounts({ read, unread, sampled, recall, stage }) {
  const bound = stage === "certified" ? "" : ` So far it shows a recall of at least ${recall}.`;
  const sample = sampled > 0 ? ` The sample has ${plural(sampled, "sentence")}.${bound}` : "";
  return `People have read ${count(read)} of ${plural(read + unread, "sentence")}.${sample}`;
}

function duration(hours) {
  return hours < 1.5 ? plural(60 * hours, "minute") : `${hours.toFixed(1)} hours`;
}

function results(base, goal) {
  const taking = (path, title, kind = "button") => form(() => download(`${base}/${path}`), h(kind, title));
  return [
    taking("export?whole=true", "Every document", "button.primary"),
    goal.measure === "masked" && taking("export?format=redacted", "Redacted text"),
    taking("certificate?form=html", "Certificate"),
    taking("certificate?form=json", "Certificate as JSON"),
  ];
}

function goalDialog(base, { finishing: found, types }, update) {
  const goal = found?.goal ?? { recall: 0.95, measure: "exact" };
  const share = (name) =>
    h("input", {
      name,
      type: "number",
      min: 0.01,
      max: 1,
      step: "any",
      value: goal[name],
      required: name === "recall",
    });

  async function send(method, body) {
    await api(method, `${base}/goal`, body);
    element.close();
    await update();
  }

  function save({ recall, precision, measure }, filled) {
    const ticked = new FormData(filled).getAll("types");
    if (types.length > 1 && !ticked.length) throw new Error("Tick at least one type.");
    const wanted = { recall: Number(recall), precision: precision ? Number(precision) : null, measure };
    return send("PUT", { ...wanted, types: ticked.length < types.length ? ticked : null });
  }

  const element = dialog(
    "The goal",
    form(
      save,
      field(
        "Recall",
        share("recall"),
        "The least share of all entities that are found. Each step nearer to 1 costs more.",
      ),
      field("An entity is found if it is", choice("measure", MEASURES, goal.measure)),
      field("Precision, if it matters", share("precision"), "The least share of the spans that are exactly right."),
      types.length > 1 &&
        h(
          "fieldset",
          h("legend", "Types that count"),
          types.map((name) =>
            tick(h("bdi", name), { name: "types", value: name, checked: goal.types?.includes(name) ?? true }),
          ),
        ),
      found?.sampled > 0 &&
        h("p.faint", "Another measure or other types need a new sample. Another recall or precision does not."),
      h(
        "div.row",
        h("button.primary", "Save"),
        found && h("button", { type: "button", onclick: () => send("DELETE") }, "Remove the goal"),
      ),
    ),
  );
}
