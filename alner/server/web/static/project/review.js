// The tab Review: likely label errors, one at a time, and how each annotator is doing.

import { latinKey } from "../annotate/keys.js";
import { post } from "../api.js";
import { disputed } from "../differences.js";
import { ask, card, count, guarded, h, notice, plural, progressBar, table, tick, when } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { itemPath } from "../paths.js";
import { differing } from "./versions.js";

const REASONS = {
  missed: "A span may be missing.",
  spurious: "A span may be no entity.",
  boundary: "A span's edges may be wrong.",
  type: "A span's type may be wrong.",
};
const FLATTERY =
  "This sentence is in the audit. To correct it towards the model flatters the estimate of F1, since errors that the model shares are not found.";

let onKey = null; // of the tab that is shown
addEventListener(
  "keydown",
  guarded((event) => onKey?.(event)),
);

export async function show(body, project) {
  const base = `/projects/${project.id}`;
  const withAudit = location.hash.endsWith("?audit");
  let shown = null;
  let isBusy = false;

  /** A key that is pressed twice must not decide on a sentence that has not been seen. */
  const once = (action) => async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await action();
    } finally {
      await update().finally(() => setTimeout(() => (isBusy = false), 250));
    }
  };
  const decide = (decision) =>
    once(async () => {
      if (!shown) return;
      const { number, is_audit } = shown;
      if (
        decision === "take" &&
        is_audit &&
        !(await ask("Take the model's version?", "Take it anyway", h("p", FLATTERY)))
      )
        return;
      notice(null);
      await post(`${base}/review/${number}`, { decision, accepts_flattery: is_audit });
    });
  const back = once(() => post(`${base}/review/back`).then(() => notice("Your last decision is taken back.")));
  const actions = { keep: decide("keep"), take: decide("take"), back, rank: once(() => post(`${base}/review`)) };

  onKey = (event) => {
    const isTyping =
      event.target.matches("input:not([type=checkbox]), select, textarea") || document.querySelector("dialog");
    if (!body.isConnected || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    return { k: actions.keep, m: actions.take, b: actions.back }[latinKey(event).toLowerCase()]?.();
  };
  function render(queue) {
    shown = queue.flags[0];
    return [shown && flag(project, shown, queue.waiting, actions), ranking(queue, withAudit, actions), people(queue)];
  }
  const update = await keepFresh(body, `${base}/review/next?with_audit=${withAudit}`, render, "POST");
}

function flag(
  project,
  { item, text, spans, proposed, reason, elsewhere, annotator, document, is_audit },
  waiting,
  actions,
) {
  const version = (title, its, label, key, onclick) =>
    h(
      "div.version",
      h(
        "div.row",
        h("strong.grows", h("bdi", title)),
        h("button", { name: label, onclick }, `${label} `, h("kbd", key)),
      ),
      differing(text, its, [spans, proposed], project.types),
    );
  return card(
    null,
    h("div.row", h("h2.grows", REASONS[reason]), h("small", `${count(waiting)} in the queue`)),
    h("p", "In question: ", h("strong", h("bdi", inQuestion(text, spans, proposed)))),
    is_audit && h("p.callout.warning", FLATTERY),
    version(annotator || "Imported", spans, "Keep", "K", actions.keep),
    version("The model", proposed, "Take", "M", actions.take),
    h(
      "p.faint",
      h("bdi", `Document ${document}`),
      elsewhere > 0 && ` · The model's version of this mention was given ${plural(elsewhere, "time")} elsewhere.`,
    ),
    h(
      "div.row",
      h("button", { name: "Back", onclick: actions.back }, "Back ", h("kbd", "B")),
      h("a", { href: itemPath(project.id, item, true) }, "Neither: edit"),
    ),
  );
}

/** The text of the spans that only one of two versions has. */
function inQuestion(text, one, other) {
  const spans = disputed([one, other]);
  const [starts, ends] = ["start", "end"].map((edge) => spans.map((span) => span[edge]));
  return Array.from(text)
    .slice(Math.min(...starts), Math.max(...ends))
    .join("");
}

function ranking({ is_wanted, time, problem, flags, held_by_others, audit_flags, worker }, withAudit, actions) {
  const onchange = () => location.assign(withAudit ? "#review" : "#review?audit");
  const waitingFor =
    worker.error || (worker.is_running ? "The worker is ranking the labels…" : "This waits for a worker.");
  return card(
    "Likely label errors",
    h(
      "p",
      "Models that have not seen a sentence judge its labels. The likeliest errors come first, so stop when you mostly keep the labels.",
    ),
    is_wanted && h("p.callout", waitingFor, " ", worker.is_running && progressBar("Ranking")),
    !is_wanted && problem && h("p.callout.warning", problem),
    time &&
      h(
        "p.faint",
        `They were last ranked on ${when(time)}.`,
        held_by_others > 0 && ` Other reviewers are looking at ${plural(held_by_others, "sentence")}.`,
        !flags.length && !problem && !held_by_others && " Nothing is left to review.",
      ),
    audit_flags > 0 &&
      tick(
        `Also review ${plural(audit_flags, "sentence")} of the audit`,
        { checked: withAudit, onchange },
        "Correcting those towards the model flatters the estimate of F1.",
      ),
    h(
      "div.row",
      h(
        flags.length ? "button" : "button.primary",
        { onclick: actions.rank, disabled: !!is_wanted },
        time ? "Rank again" : "Rank the labels",
      ),
      time && !flags.length && h("button", { onclick: actions.back }, "Back ", h("kbd", "B")),
    ),
  );
}

function people(queue) {
  const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
  const row = ({ user, items, flagged, too_fast }) => [
    h("a", { href: `#search?${new URLSearchParams({ find: "items", annotator: user })}` }, h("bdi", user)),
    count(items),
    percent(flagged),
    percent(too_fast),
  ];
  return card(
    "Annotators",
    table(["Name", "#Items", "#Flagged", "#Too fast"], queue.people.filter(({ items }) => items).map(row)),
    h(
      "small",
      "Flagged is the share of their sentences that the model doubts strongly, or that were corrected here. Compare people with each other, since even careful ones have some. Too fast is over 15 words a second.",
    ),
  );
}
