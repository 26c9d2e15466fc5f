// The card under Results that trains models for production, compares them and downloads them.

import { api, download, post } from "../api.js";
import { card, count, h, notice, plural, score, when } from "../dom.js";
import { keepFresh } from "../fresh.js";

const KINDS = {
  default: ["Default", "The project's own tagger."],
  fast: ["Fast", "A student of the default that needs no encoder. It is usually less accurate."],
  fine_tuned: ["Fine-tuned", "A transformer that is trained whole. Without a GPU, that takes ten minutes or more."],
};
const FORMS = { wheel: "Python wheel", huggingface: "Hugging Face", model: "Zip for alner" };

/** Makes the card. `onEvent` is called after anything that the project's log notes. */
export async function finalModels(base, onEvent) {
  const path = `${base}/final-models`;
  const content = h("div");
  const downloads = new Map(); // Their buttons outlast a redrawing, so one that is under way stays disabled.
  const actions = {
    train(kind) {
      notice(null);
      return post(`${path}/${kind}/fit`).then(update).then(onEvent);
    },
    stop: (kind) => api("DELETE", `${path}/${kind}/fit`).then(update),
    downloadOf(kind, shape) {
      const name = `${kind}?form=${shape}`;
      function save({ target }) {
        notice(shape === "model" ? null : "Packaging the model. This can take a few minutes.");
        target.disabled = true;
        return download(`${path}/${name}`)
          .then(onEvent)
          .finally(() => (target.disabled = false));
      }
      if (!downloads.has(name)) downloads.set(name, h("button", { name, onclick: save }, FORMS[shape]));
      return downloads.get(name);
    },
  };
  const update = await keepFresh(content, path, ({ kinds, worker }) => {
    keepFocus(content);
    return [
      h(
        "div.kinds",
        kinds.map((each) => kindOf(each, worker, actions)),
      ),
      kinds.some(({ model }) => model) &&
        h(
          "p.faint",
          kinds.some(({ model }) => model?.score) &&
            "F1 is that of a twin, which was trained without the sentences that it is scored on. The range is its 95% interval. ",
          "Speed is on one core of the worker, and size includes the encoder. A wheel with an encoder is usually faster and smaller.",
        ),
    ];
  });
  return card(
    "Models for production",
    h("p", "Each is trained on every label that holds, while annotation goes on."),
    content,
  );
}

/** Once `content` is redrawn, gives the focus back to the button with the name of the one that has it now. */
function keepFocus(content) {
  const name = content.contains(document.activeElement) && document.activeElement.name;
  if (name) queueMicrotask(() => content.querySelector(`[name="${name}"]`)?.focus({ preventScroll: true }));
}

function kindOf({ kind, fit, model }, worker, actions) {
  const [title, about] = KINDS[kind];
  const isUnderWay = fit && !fit.error;
  return h(
    "section",
    { "aria-label": title },
    h("h3", title),
    h("p.faint", about),
    model && figures(model),
    fit?.error && h("p.callout.warning", `Training has failed. ${fit.error}`),
    isUnderWay && h("p", { role: "status" }, activityOf(fit, worker)),
    h(
      "div.row",
      isUnderWay
        ? h("button", { name: kind, onclick: () => actions.stop(kind) }, "Stop")
        : h("button", { name: kind, onclick: () => actions.train(kind) }, model ? "Train again" : "Train"),
      Object.keys(FORMS)
        .filter((shape) => model?.forms.includes(shape))
        .map((shape) => actions.downloadOf(kind, shape)),
    ),
  );
}

function activityOf(fit, worker) {
  if (!worker.is_running) return "Waiting for a worker. None is running.";
  return fit.activity ? `${fit.activity}…` : "Waiting for its turn…";
}

function figures({ score: scored, f1_without_crf, tokens_per_second, megabytes, labels, time, is_current }) {
  const line = (name, ...value) => [h("dt", name), h("dd", value)];
  const on = scored && plural(scored.sentences, scored.basis === "audit" ? "audit sentence" : "labelled sentence");
  return [
    h(
      "dl",
      scored
        ? line("F1", h("strong", score(scored.f1)), ` (${score(scored.low)} to ${score(scored.high)}) on ${on}`)
        : line("F1", "The labels are too few to hold some out."),
      f1_without_crf != null && line("In Hugging Face", `${score(f1_without_crf)}, without its CRF`),
      line("Speed", `${count(Number(tokens_per_second.toPrecision(2)))} tokens a second`),
      line("Size", `${megabytes < 10 ? Math.max(megabytes, 0.1).toFixed(1) : count(megabytes)} MB`),
      line("Trained", `${when(time)}, on ${plural(labels.sentences, "sentence")}`),
    ),
    !is_current && h("p.callout.warning", "The labels, the hints or the types have changed since."),
  ];
}
