import assert from "node:assert/strict";
import { test } from "node:test";
import { changeOf, overwritten } from "../../alner/server/web/static/project/changes.js";
import { modelState } from "../../alner/server/web/static/project/model.js";

const stored = { name: "p", settings: { overlap: 0.125, guidelines: "" }, types: ["X", "Y"], members: ["a", "b"] };
const shown = { ...stored, settings: { overlap: 0.13, guidelines: "" } };

test("a value that the form only rounded is no change", () => {
  assert.equal(changeOf(shown, shown, stored), null);
});

test("a change has what was typed, and what was stored there", () => {
  const typed = { name: "p", settings: { overlap: 0.2, guidelines: "" }, types: ["X", "Z", "N"], members: ["b", "c"] };
  assert.deepEqual(changeOf(shown, typed, stored), {
    settings: { overlap: 0.2 },
    types: { 1: "Z" },
    new_types: ["N"],
    assign: ["c"],
    unassign: ["a"],
    was: { settings: { overlap: 0.125 }, types: { 1: "Y" } },
  });
});

test("only another value in a changed field is in the way", () => {
  const typed = { ...shown, name: "q", settings: { ...shown.settings, guidelines: "Mine" } };
  const now = { ...stored, name: "q", settings: { overlap: 1, guidelines: "Theirs" } };
  assert.deepEqual(overwritten(changeOf(shown, typed, stored), now), [
    { field: "guidelines", theirs: "Theirs", yours: "Mine" },
  ]);
});

test("a model is up to date only if it is current and training has not failed", () => {
  const title = (is_current, worker) =>
    modelState({ model: { seen: 1, labelled: 1, time: 0, is_current }, worker }).title;
  assert.deepEqual(
    [title(true, {}), title(false, {}), title(true, { error: "No encoder" })],
    ["Up to date", "Not up to date", "Training has failed"],
  );
});
