// What every page says about a project's model.

import { count, plural, when } from "../dom.js";

/**
 * Puts the state of a project's model in words.
 * @param {{model: ?object, worker: object}} state As the project's status and the list of projects have them.
 * @returns {{title: string, seen: ?string, doing: ?string}} `seen` says what the model has learnt from, and `doing`
 *   what happens next.
 */
export function modelState({ model, worker }) {
  return { title: titleOf(model, worker), seen: model && seenBy(model), doing: doingOf(model, worker) };
}

function titleOf(model, worker) {
  if (worker.error) return "Training has failed";
  if (!model) return "None yet";
  return model.is_current ? "Up to date" : "Not up to date";
}

function seenBy({ seen, labelled, time, has_audit }) {
  if (seen === null) return `It was saved on ${when(time)}.`;
  if (labelled === 0) return "There is no labelled sentence to train on.";
  return `It has seen ${count(seen)} of ${plural(labelled, "labelled sentence")}${has_audit ? "" : " outside the audit"}.`;
}

function doingOf(model, worker) {
  if (worker.error) return null;
  if (worker.activity) return `${worker.activity}…`;
  if (!model) return "The first one comes once there are labels or hints to learn from.";
  if (model.is_current) return `It was saved on ${when(model.time)}.`;
  return worker.is_running ? "The next one is saved after a pause in the answers, or within a minute." : null;
}
