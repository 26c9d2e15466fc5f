// The card under Results that trains models for production, and lists, downloads and deletes their versions.

import { api, download, post, queryOf } from "../api.js";
import { ask, card, choice, count, field, h, notice, plural, progressBar, score, table, when } from "../dom.js";
import { keepFresh } from "../fresh.js";

const KINDS = {
  default: ["Default", "Trains the tagger that the project has now."],
  fast: ["Fast", "A student of the default that needs no encoder. It is usually less accurate."],
  fine_tuned: ["Fine-tuned", "The most accurate: the encoder's top layers are trained too. That takes some minutes."],
};
const FORMS = { wheel: "Python wheel", huggingface: "Hugging Face", model: "Zip for alner" };
const HEADINGS = ["Version", "Model", "Labels", "F1", "Size and speed", "State", "Take it"];

/** Makes the card. `onEvent` is called after anything that the project's log notes. */
export async function finalModels(base, onEvent) {
  const path = `${base}/final-models`;
  const content = h("div");
  const downloads = new Map(); // Their buttons outlast a redrawing, so one that is under way stays disabled.
  const recall = h("input", { name: "recall", type: "number", min: 0.01, max: 1, step: "any" });
  const measure = choice("measure", { exact: "Exact", masked: "Masked, for a redaction" });
  const actions = {
    train(kind) {
      notice(null);
      return post(`${path}/${kind}/fit?${queryOf({ recall: recall.value, measure: measure.value })}`)
        .then(update)
        .then(onEvent);
    },
    stop: (kind) => api("DELETE", `${path}/${kind}/fit`).then(update),
    async remove(version) {
      if (!(await ask(`Delete version ${version}?`, "Delete it", h("p", "It cannot be brought back.")))) return;
      await api("DELETE", `${path}/versions/${version}`).finally(update);
      return onEvent();
    },
    downloadOf(version, shape) {
      const name = `${version}?form=${shape}`;
      function save({ target }) {
        target.disabled = true;
        return download(`${path}/versions/${name}`)
          .then(onEvent)
          .finally(() => (target.disabled = false));
      }
      if (!downloads.has(name)) downloads.set(name, h("button", { name, onclick: save }, FORMS[shape]));
      return downloads.get(name);
    },
  };
  const update = await keepFresh(content, path, ({ kinds, versions, worker }) => {
    const rows = versions.map((each) => rowOf(each, actions));
    return [
      h(
        "div.kinds",
        kinds.map((each) => kindOf(each, worker, actions)),
      ),
      h("div.model-versions", table(HEADINGS, rows, "None has been trained yet.")),
      versions.length > 0 &&
        h(
          "p.faint",
          versions.some((each) => each.score) &&
            "F1 is that of a twin, which was trained without the sentences that it is scored on. The range is its 95% interval. ",
          "Speed is on one core of the worker, and size includes the encoder. A wheel with an encoder is usually faster and smaller.",
        ),
    ];
  });
  return card(
    "Models for production",
    h("p", "Each is trained on every label that holds, while annotation goes on, and is kept as a version."),
    h(
      "div.row",
      field("Wanted recall, if any", recall, "It finds that share of the entities, at the cost of precision."),
      field("Measure", measure, "When an entity counts as found."),
    ),
    content,
  );
}

function kindOf({ kind, fit, model }, worker, actions) {
  const [title, about] = KINDS[kind];
  const isUnderWay = fit && !fit.error;
  return h(
    "section",
    { "aria-label": title },
    h("h3", title),
    h("p.faint", about),
    fit?.error && h("p.callout.warning", `Training has failed. ${fit.error}`),
    isUnderWay && h("p", { role: "status" }, activityOf(fit, worker), " ", progressBar("Training")),
    isUnderWay
      ? h("button", { name: kind, onclick: () => actions.stop(kind) }, "Stop")
      : h("button", { name: kind, onclick: () => actions.train(kind) }, model ? "Train again" : "Train"),
  );
}

function activityOf(fit, worker) {
  if (!worker.is_running) return "Waiting for a worker. None is running.";
  return fit.activity ? `${fit.activity}…` : "Waiting for its turn…";
}

/** Gives a version's cells, in the order of `HEADINGS`. */
function rowOf(model, actions) {
  const { version, megabytes } = model;
  const offered = Object.keys(FORMS).filter((shape) => model.forms.includes(shape));
  return [
    [h("strong", version), h("small", when(model.time))],
    [KINDS[model.kind][0], originOf(model).map((line) => h("small", line))],
    [plural(model.labels.sentences, "sentence"), h("small", `at step ${count(model.clock)}`)],
    f1Of(model),
    [
      `${megabytes < 10 ? Math.max(megabytes, 0.1).toFixed(1) : count(megabytes)} MB`,
      h("small", `${count(Number(model.tokens_per_second.toPrecision(2)))} tokens a second`),
    ],
    [
      h(
        "span.badge",
        { "data-kind": model.is_current ? "done" : "outdated" },
        model.is_current ? "Current" : "Outdated",
      ),
      model.why_outdated.map((reason) => h("small", reason)),
    ],
    [
      h(
        "div.row",
        offered.map((shape) => actions.downloadOf(version, shape)),
        h("button.danger", { name: `delete ${version}`, onclick: () => actions.remove(version) }, "Delete"),
      ),
      model.package && h("small", `import ${model.package}`),
    ],
  ];
}

function originOf({ tagger, teacher, encoder }) {
  return [tagger, teacher && `taught by ${teacher}`, encoder && `with ${encoder}`].filter(Boolean);
}

function f1Of({ score: scored, score_note: note, f1_without_crf, setting }) {
  if (!scored) return h("small", note ?? "The labels are too few to hold some out.");
  const on = plural(scored.sentences, scored.basis === "audit" ? "audit sentence" : "labelled sentence");
  return [
    h("strong", score(scored.f1)),
    h("small", `${score(scored.low)} to ${score(scored.high)}, on ${on}`),
    setting &&
      h(
        "small",
        `Set for a recall of ${setting.wanted}: ${setting.measure} recall ${score(setting.recall)}, precision ${score(setting.precision)}`,
      ),
    note && h("small", note),
    f1_without_crf != null && h("small", `${score(f1_without_crf)} in Hugging Face, without its CRF`),
  ];
}
