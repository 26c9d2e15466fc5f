import assert from "node:assert/strict";
import { test } from "node:test";
import { Editor } from "../../alner/server/web/static/annotate/editor.js";
import { Outbox } from "../../alner/server/web/static/annotate/outbox.js";
import { failure, itemOf, labelsOf, memoryStorage, select } from "./items.js";

const OSLO = itemOf("in Oslo", { after: " by Rome" });
const ROME = itemOf("by Rome", { number: 2, start: 8, before: "in Oslo " });

/**
 * Starts an editor. `world.replies` has the server's reply to each path, and `world.refusal` its next to an answer.
 * The rest of `world` records what the editor does.
 */
async function started(
  replies = {},
  { query = "", isLead = false, kind = "active", storage = memoryStorage(), refusal } = {},
) {
  const world = {
    replies: { "/next": { next: OSLO }, ...replies },
    refusal,
    answers: [],
    questions: [],
    says: true,
    time: 0,
    left: null,
  };
  async function reply(path) {
    assert.ok(path in world.replies, `unexpected request: ${path}`);
    if (world.replies[path] instanceof Error) throw world.replies[path];
    return world.replies[path];
  }
  async function post(number, answer) {
    const { refusal } = world;
    world.refusal = null;
    if (refusal) throw refusal;
    world.answers.push({ number, ...answer });
    return { is_first: true, next: ROME };
  }
  world.outbox = new Outbox({ storage, prefix: "", post });
  const editor = new Editor(
    { kind, answered: 0 },
    {
      get: reply,
      post: reply,
      outbox: world.outbox,
      confirm(question) {
        world.questions.push(question);
        return world.says;
      },
      notice() {},
      leave(path) {
        world.left = path;
      },
      now: () => world.time,
      changed() {},
    },
  );
  await editor.start(new URLSearchParams(query), isLead);
  return { editor, world };
}

function mark(editor, part, place = 0) {
  editor.edit((draft) => select(draft, part));
  editor.label(place);
}

for (const status of ["done", "skip"]) {
  test(`"${status}" twice answers one item, whether the server is slow or quick`, async () => {
    const { editor, world } = await started();
    await Promise.all([editor.save(status), editor.save(status)]);
    world.time += 300;
    await editor.save(status);
    assert.deepEqual(
      world.answers.map((answer) => answer.number),
      [1],
    );
    world.time += 300;
    await editor.save(status);
    assert.deepEqual(
      world.answers.map((answer) => answer.number),
      [1, 2],
    );
  });
}

test("an item that was touched can be saved at once", async () => {
  const { editor, world } = await started();
  await editor.save("done");
  mark(editor, "Rome");
  await editor.save("done");
  assert.equal(world.answers.length, 2);
});

test("while a save is on its way, that is known at once and nothing can be changed", async () => {
  const { editor } = await started();
  const saving = editor.save("done");
  mark(editor, "Oslo");
  assert.deepEqual([editor.waitingFor, labelsOf(editor.draft)], ["saving", []]);
  await saving;
  assert.equal(editor.waitingFor, null);
});

for (const how of ["chooseType", "label"]) {
  test(`after Remove, ${how} labels nothing until something is selected`, async () => {
    const { editor } = await started();
    mark(editor, "Oslo");
    editor.edit((draft) => draft.selectSpan());
    editor.edit((draft) => draft.remove());
    editor[how](1);
    assert.deepEqual([labelsOf(editor.draft), editor.type], [[], 1]);
    editor.edit((draft) => draft.cursor.move(-1));
    editor[how](1);
    assert.deepEqual(labelsOf(editor.draft), ["in:ORG"]);
  });
}

test("Skip asks first where the person has marked something, and sends that along", async () => {
  const { editor, world } = await started();
  mark(editor, "Oslo");
  world.says = false;
  await editor.save("skip");
  assert.deepEqual([world.answers, labelsOf(editor.draft)], [[], ["Oslo:LOC"]]);
  world.says = true;
  await editor.save("skip");
  assert.deepEqual(
    [world.answers[0].keeps_labels, world.answers[0].spans],
    [true, [{ start: 3, end: 7, label: "LOC" }]],
  );
});

for (const [what, fields, questions] of [
  ["a kept draft", { spans: [], status: "draft" }, 1],
  ["a finished item", { spans: [] }, 1],
  ["suggestions alone", { suggested: [["Oslo", "LOC"]] }, 0],
]) {
  test(`Skip on ${what} asks ${questions ? "first" : "nothing"}`, async () => {
    const { editor, world } = await started({ "/next": { next: itemOf("in Oslo", fields) } });
    await editor.save("skip");
    assert.deepEqual([world.questions.length, world.answers[0].status], [questions, "skip"]);
  });
}

test("Skip promises that Back shows all labels again only where the text is not joined", async () => {
  for (const is_joined of [false, true]) {
    const { editor, world } = await started({ "/next": { next: itemOf("in Oslo", { spans: [], is_joined }) } });
    await editor.save("skip");
    assert.match(world.questions[0], is_joined ? /only the part that you began with/ : /Back shows its labels again/);
  }
});

test("unsaved labels wait while the person looks at an earlier item", async () => {
  const earlier = itemOf("Bern", { number: 9, spans: [] });
  const { editor, world } = await started({ "/earlier?steps=1": earlier });
  mark(editor, "Oslo");
  await editor.back();
  assert.deepEqual([editor.draft.item.number, editor.hasUnsavedWork], [9, true]);
  mark(editor, "Bern");
  world.says = false;
  await editor.resume();
  assert.equal(editor.draft.item.number, 9);
  world.says = true;
  await editor.resume();
  assert.deepEqual(labelsOf(editor.draft), ["Oslo:LOC"]);
});

test("unsaved labels wait on a page while the person is on another, and block a join over them", async () => {
  const replies = {
    "/items/1/open": { next: OSLO },
    "/items/2/open": { next: ROME },
    "/items/2?review=false&start=6&end=15&revision=0": itemOf("in Oslo by Rome", { number: 2 }),
  };
  const { editor, world } = await started(replies, { kind: "plain" });
  mark(editor, "Oslo");
  await editor.turnTo(2);
  assert.equal(editor.held.item.number, 2);
  await assert.rejects(editor.join(-1), /unsaved labels/);
  await editor.turnTo(1);
  assert.deepEqual([labelsOf(editor.draft), world.questions], [["Oslo:LOC"], []]);
});

test("Return goes to the next page that is free, if the held one has gone to somebody else", async () => {
  const replies = { "/earlier?steps=1": itemOf("Bern", { number: 9, spans: [] }), "/items/1/open": failure(409) };
  const { editor, world } = await started(replies, { kind: "plain" });
  await editor.back();
  world.replies["/next"] = { next: ROME };
  await editor.resume();
  assert.equal(editor.draft.item.number, 2);
});

test("an item that a lead only looks at cannot be changed or saved, until they choose to settle it", async () => {
  const skipped = itemOf("in Oslo", { status: "skip" });
  const { editor, world } = await started({ "/items/1?review=true": skipped }, { query: "item=1", isLead: true });
  mark(editor, "Oslo");
  await editor.save("done");
  assert.deepEqual([world.answers, labelsOf(editor.draft)], [[], []]);
  editor.startSettling();
  await editor.save("skip");
  await editor.save("done");
  assert.deepEqual([world.answers.map((answer) => answer.status), world.left], [["settled"], "#progress"]);
});

test("a refused answer stays on the screen", async () => {
  const { editor } = await started({}, { refusal: failure(400, "Why.") });
  mark(editor, "Oslo");
  await assert.rejects(editor.save("done"), /Not saved. Why./);
  assert.deepEqual([labelsOf(editor.draft), editor.canEdit], [["Oslo:LOC"], true]);
});

const NEWER = { "/items/1?review=false": itemOf("in Oslo", { revision: 5, spans: [["in", "ORG"]] }) };

for (const [version, chosen, other] of [
  ["saved", "in:ORG", "Oslo:LOC"],
  ["unsaved", "Oslo:LOC", "in:ORG"],
]) {
  test(`a conflict shows both versions, and after choosing the ${version} one, Undo gives the other`, async () => {
    const { editor, world } = await started(NEWER, { refusal: failure(409) });
    mark(editor, "Oslo");
    await editor.save("done");
    await editor.save("done");
    assert.deepEqual([world.answers, world.outbox.leftovers().length], [[], 1]);
    editor.resolve(version);
    assert.deepEqual([labelsOf(editor.draft), world.outbox.leftovers()], [[chosen], []]);
    editor.undo();
    assert.deepEqual([labelsOf(editor.draft), editor.hasUnsavedWork], [[other], version === "saved"]);
    await editor.save("done");
    assert.deepEqual([world.answers[0].revision, editor.hasUnsavedWork], [5, false]);
  });
}

test("an old unsent answer that conflicts is shown before the next item, by its types' present names", async () => {
  const storage = memoryStorage();
  const before = await started(NEWER, { storage, refusal: failure(409) });
  mark(before.editor, "Oslo");
  await before.editor.save("done");
  const renamed = itemOf("in Oslo", { revision: 5, spans: [], types: ["Place", "ORG"] });
  const { editor } = await started(
    { "/items/1?review=false": renamed, "/next": { next: ROME } },
    { storage, refusal: failure(409) },
  );
  assert.deepEqual([editor.canEdit, labelsOf(editor.conflicts[0].unsaved)], [false, ["Oslo:Place"]]);
  editor.resolve("unsaved");
  await editor.resume();
  assert.equal(editor.draft.item.number, 2);
});

for (const [what, reply, text, labels] of [
  [
    "has saved",
    itemOf("in Oslo by Rome", { revision: 7, status: "new", spans: [["Rome", "ORG", "other"]] }),
    "in Oslo by Rome",
    ["Oslo:LOC", "Rome:ORG", "by:LOC"],
  ],
  ["holds", failure(409), "in Oslo", ["Oslo:LOC"]],
]) {
  test(`a join with a sentence that a colleague ${what} meanwhile is a conflict that takes nothing from them`, async () => {
    const replies = {
      "/items/1?review=false": OSLO,
      "/items/1?review=false&start=0&end=9&revision=0": itemOf("in Oslo by Rome", { breaks: [8] }),
      "/items/1?review=false&start=0&end=15": reply,
    };
    const { editor } = await started(replies, { refusal: failure(409) });
    await editor.join(1);
    mark(editor, "Oslo");
    mark(editor, "by");
    await editor.save("done");
    editor.resolve("unsaved");
    assert.deepEqual([editor.draft.item.text, labelsOf(editor.draft), editor.draft.breaks], [text, labels, []]);
  });
}
