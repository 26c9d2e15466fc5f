import assert from "node:assert/strict";
import { test } from "node:test";
import { Outbox } from "../../alner/server/web/static/annotate/outbox.js";
import { failure, memoryStorage } from "./items.js";

const ANSWER = { key: "k" };

/** The server fails with these statuses in turn, and then accepts. */
function outboxAfter(statuses, isLoginProblem = false) {
  const seen = { sent: [], pauses: [], reports: [] };
  const storage = memoryStorage();
  storage.setItem("somebody else's", "[2, {}]");
  const outbox = new Outbox({
    storage,
    prefix: "mine/",
    async post(_number, answer) {
      seen.sent.push(answer.key);
      if (statuses.length > 0) throw failure(statuses.shift());
      return "saved";
    },
    isLoginProblem: async () => isLoginProblem,
    report: (error) => seen.reports.push(error?.status ?? "arrived"),
    pause: async (seconds) => seen.pauses.push(seconds),
  });
  return { outbox, seen };
}

test("an answer is kept, and sent again with its key, until it arrives", async () => {
  const { outbox, seen } = outboxAfter([0, 503, 401, 403, 0], true);
  const sending = outbox.send(1, ANSWER);
  assert.deepEqual(outbox.leftovers(), [[1, ANSWER]]);
  assert.equal(await sending, "saved");
  assert.deepEqual(seen, { sent: [..."kkkkkk"], pauses: [1, 2, 4, 8, 10], reports: [0, 503, 401, 403, 0, "arrived"] });
  assert.deepEqual(outbox.leftovers(), []);
});

for (const [status, kept] of [
  [400, 0],
  [403, 0],
  [409, 1],
]) {
  test(`after a ${status}, an answer is ${kept ? "kept" : "forgotten"} and not sent again`, async () => {
    const { outbox, seen } = outboxAfter([status]);
    await assert.rejects(outbox.send(1, ANSWER), { status });
    assert.deepEqual([seen.sent.length, outbox.leftovers().length], [1, kept]);
  });
}
