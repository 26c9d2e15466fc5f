import assert from "node:assert/strict";
import { test } from "node:test";
import { Draft } from "../../alner/server/web/static/annotate/draft.js";
import { itemOf, labelsOf, select } from "./items.js";

const UNIVERSITY = "at New York University today";
const nested = () =>
  new Draft(
    itemOf(UNIVERSITY, {
      spans: [
        ["New York University", "ORG"],
        ["New York", "LOC"],
      ],
    }),
    true,
  );

for (const selected of ["New York University", "York"]) {
  test(`changing a span's type from "${selected}" keeps the spans that it hides`, () => {
    const draft = nested();
    select(draft, selected);
    draft.label("LOC");
    assert.deepEqual(labelsOf(draft), ["New York University:LOC", "New York:LOC"]);
  });
}

test("a wider span keeps those nested in it, and a narrower one does not vanish under them", () => {
  const draft = nested();
  select(draft, "New York University today");
  draft.label("ORG");
  assert.deepEqual(labelsOf(draft), ["New York University today:ORG", "New York:LOC"]);
  select(draft, "York");
  draft.label("ORG", true);
  assert.deepEqual(labelsOf(draft), ["York:ORG"]);
});

test("of two types on the same words, the new one is drawn and none is doubled", () => {
  const draft = new Draft(
    itemOf("in Oslo", {
      spans: [
        ["Oslo", "LOC"],
        ["Oslo", "ORG"],
      ],
    }),
    true,
  );
  select(draft, "Oslo");
  draft.label("PER");
  assert.deepEqual([draft.selectedSpans()[0].label, labelsOf(draft)], ["PER", ["Oslo:ORG", "Oslo:PER"]]);
  draft.label("ORG");
  assert.deepEqual(labelsOf(draft), ["Oslo:ORG"]);
});

test("removing a span uncovers the nested one, and undo covers it again", () => {
  const draft = nested();
  select(draft, "York");
  draft.remove();
  assert.deepEqual(labelsOf(draft), ["New York:LOC"]);
  assert.deepEqual([labelsOf(draft.undo()), draft.isChanged], [labelsOf(nested()), false]);
});

test("spans keep their origins until the person changes them, and are sent without", () => {
  const spans = [
    ["Oslo", "LOC", "suggestion"],
    ["Rome", "LOC", "self_tag"],
    ["Bern", "LOC", "suggestion"],
  ];
  const draft = new Draft(itemOf("Oslo Rome Bern", { spans }), true);
  select(draft, "Bern");
  draft.label("ORG");
  assert.deepEqual(
    draft.spans.map((span) => span.origin),
    ["own", "suggestion", "self_tag"],
  );
  assert.deepEqual(draft.answer("done").spans[1], { start: 0, end: 4, label: "LOC" });
});

test("suggestions come and go, but not over the person's spans", () => {
  const draft = new Draft(
    itemOf("Oslo and Rome", {
      suggested: [
        ["Oslo", "LOC"],
        ["Rome", "LOC"],
      ],
    }),
    false,
  );
  draft.label("ORG");
  assert.equal(draft.answer("done").saw_suggestions, false);
  draft.showSuggestions(true);
  assert.deepEqual(labelsOf(draft), ["Oslo:ORG", "Rome:LOC"]);
  draft.showSuggestions(false);
  assert.deepEqual([labelsOf(draft), draft.answer("done").saw_suggestions], [["Oslo:ORG"], true]);
});

test("with self-tagging, the cursor starts at what is asked and jumps between the stops", () => {
  const draft = new Draft(itemOf("Oslo and Rome", { suggested: [["Oslo", "LOC"]], asked: [[9, 13]] }), false);
  const stops = [0, 1].map(() => {
    const text = draft.textOf(draft.cursor.selection);
    draft.jump(1);
    return text;
  });
  assert.deepEqual([stops, draft.spans[0].origin], [["Rome", "Oslo"], "self_tag"]);
});

test("two taps select from one word to another, and a third starts again", () => {
  const draft = new Draft(itemOf(UNIVERSITY), true);
  const selected = [1, 3, 4].map((place) => {
    draft.tap(place);
    return draft.textOf(draft.cursor.selection);
  });
  assert.deepEqual(selected, ["New", "New York University", "today"]);
});

test("a split word keeps its accents and emoji whole", () => {
  const draft = new Draft(itemOf("e\u0301👍🏽s", { tokens: [[0, 5]] }), true);
  draft.cursor.splitWord();
  assert.deepEqual(
    draft.cursor.units.map((unit) => draft.textOf(unit)),
    ["e\u0301", "👍🏽", "s"],
  );
});

test("joining takes away the break between the two, and keeps the neighbour's labels and mended breaks", () => {
  const both = { spans: [["Rome", "LOC", "other"]], status: "new" };
  const first = new Draft(itemOf("Oslo x", { after: " Rome y z" }), true);
  first.label("ORG");
  const forwards = first.joined(itemOf("Oslo x Rome y z", { ...both, breaks: [7, 14] }));
  assert.deepEqual([labelsOf(forwards), forwards.breaks], [["Oslo:ORG", "Rome:LOC"], [14]]);
  assert.equal(forwards.undo(), first);

  const last = new Draft(itemOf("Oslo x", { start: 9, breaks: [5] }), true);
  last.label("ORG");
  const backwards = last.joined(itemOf("Rome y z Oslo x", { ...both, breaks: [7, 9] }));
  assert.deepEqual(
    [labelsOf(backwards), backwards.breaks],
    [
      ["Oslo:ORG", "Rome:LOC"],
      [7, 14],
    ],
  );
});

test("a span keeps the type that was pressed when the names are swapped before a join", () => {
  const draft = new Draft(itemOf("Oslo"), true);
  draft.label("LOC");
  assert.deepEqual(labelsOf(draft.joined(itemOf("Oslo x", { types: ["ORG", "LOC"] }))), ["Oslo:ORG"]);
});

const nesting = (...spans) => new Draft(itemOf(UNIVERSITY, { spans, nesting: true }), true);

test("where spans nest, one is marked inside and around another, and takes the place of one that it crosses", () => {
  const draft = nesting(["New York University", "ORG"]);
  select(draft, "York");
  draft.label("LOC");
  select(draft, "New York");
  draft.label("LOC");
  assert.deepEqual(labelsOf(draft), ["New York University:ORG", "New York:LOC", "York:LOC"]);
  select(draft, "York University");
  draft.label("ORG");
  assert.deepEqual(labelsOf(draft), ["New York University:ORG", "York University:ORG", "York:LOC"]);
  assert.equal(draft.answer("done").nesting, true);
});

test("the arrows reach every level, and a key changes or removes only that span", () => {
  const draft = nesting(["New York University", "ORG"], ["New York", "ORG"]);
  select(draft, "today");
  const reached = [1, 1, 1, -1].map((step) => {
    draft.jump(step);
    return draft.textOf(draft.cursor.selection);
  });
  assert.deepEqual(reached, ["New York University", "New York", "New York University", "New York"]);
  draft.label("LOC");
  assert.deepEqual(labelsOf(draft), ["New York University:ORG", "New York:LOC"]);
  select(draft, "York");
  draft.remove();
  assert.deepEqual(labelsOf(draft), ["New York University:ORG"]);
});

test("the same words get a second type, and none twice", () => {
  const draft = nesting(["York", "LOC"]);
  select(draft, "York");
  for (const label of ["ORG", "ORG"]) draft.addType(label);
  draft.label("LOC");
  assert.deepEqual(labelsOf(draft), ["York:LOC", "York:ORG"]);
});
