// An answer that the server has refused because its item has changed, beside what the item is now.

import { overlaps, shifted } from "../spans.js";
import { Draft } from "./draft.js";

/**
 * @typedef {object} Conflict
 * @property {string} reason What has happened, in a sentence.
 * @property {object} answer The refused answer.
 * @property {Draft} saved The item as the server has it.
 * @property {Draft} unsaved The refused answer, on the item as it is now, so that it can be saved.
 */

/**
 * Fetches the other side of a conflict.
 * @param {(path: string) => Promise<object>} get Reads from the project's API.
 * @param {number} number The item's.
 * @param {object} answer
 * @param {string} refusal The server's message. Its first sentence is the cause, and the rest a remedy for API clients.
 * @returns {Promise<Conflict>}
 */
export async function loadConflict(get, number, answer, refusal) {
  const path = `/items/${number}?review=${answer.status === "settled"}`;
  const alone = await get(path);
  const isJoined = answer.start < alone.start || alone.end < answer.end;
  const item = isJoined ? await get(`${path}&start=${answer.start}&end=${answer.end}`).catch(ifRefused(alone)) : alone;
  const saved = new Draft(item, false);
  const unsaved = Draft.fromAnswer(item, answer);
  if (item !== alone) addNeighboursSpans(unsaved, saved, shifted(alone, -item.start));
  saved.isJoined = item !== alone;
  unsaved.isJoined = item !== alone;
  const [reason] = refusal.split(/(?<=\p{Ll}\.) (?=\p{Lu})/u);
  return { reason, answer, saved, unsaved };
}

/** A neighbour that somebody else holds, or that is settled, cannot be joined at all. */
function ifRefused(fallback) {
  return (error) => {
    if (error.status !== 409) throw error;
    return fallback;
  };
}

/** What a colleague has marked in the joined sentence stays, except where the person has marked something else. */
function addNeighboursSpans(unsaved, saved, ownPart) {
  const isFree = (span) => !overlaps(span, ownPart) && !unsaved.spans.some((other) => overlaps(other, span));
  unsaved.spans = [...unsaved.spans, ...saved.spans.filter(isFree)];
}
