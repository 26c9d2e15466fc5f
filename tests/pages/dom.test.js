import assert from "node:assert/strict";
import { test } from "node:test";
import { listed, plural } from "../../alner/server/web/static/dom.js";
import { outermost } from "../../alner/server/web/static/spans.js";

test("of spans that overlap, the longest is shown, and they come in the text's order", () => {
  const inner = { start: 4, end: 7 };
  const outer = { start: 4, end: 18 };
  const first = { start: 0, end: 4 };
  assert.deepEqual(outermost([inner, outer, first]), [first, outer]);
});

test("a noun agrees with its number", () => {
  assert.deepEqual(
    [0, 1, 2000].map((number) => plural(number, "document")),
    ["0 documents", "1 document", "2,000 documents"],
  );
  assert.equal(plural(2, "person", "people"), "2 people");
});

test("a typed list is split at commas and lines", () => {
  assert.deepEqual(listed(" PER, ORG\n\n地名，人名 "), ["PER", "ORG", "地名", "人名"]);
});
