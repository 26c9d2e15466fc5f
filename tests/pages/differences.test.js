import assert from "node:assert/strict";
import { test } from "node:test";
import { latinKey } from "../../alner/server/web/static/annotate/keys.js";
import { compared, excerpt, excerpts } from "../../alner/server/web/static/differences.js";

const span = (start, end, label = "X") => ({ start, end, label });

test("a version shows what it shares, what it has alone, and what it lacks", () => {
  const versions = [
    [span(0, 4), span(5, 9)],
    [span(0, 4), span(10, 14, "Y")],
  ];
  const looks = compared(versions[0], versions).map(({ start, look }) => [start, look]);
  assert.deepEqual(looks, [
    [0, "agreed"],
    [5, "differs"],
    [10, "lacking"],
  ]);
});

test("a long text is cut down to the surroundings of each difference, and its spans keep their words", () => {
  const text = `😀 ${"rain ".repeat(100)}Oslo ${"rain ".repeat(100)}Rome ${"rain ".repeat(100)}`;
  const versions = [[span(502, 506), span(1007, 1011)], []];
  const parts = excerpts(text, versions).map((range) => excerpt(text, versions[0], range));
  assert.deepEqual(
    parts.map(([part, [{ start, end }]]) => part.slice(start, end)),
    ["Oslo", "Rome"],
  );
  for (const [part] of parts) assert.match(part, /^… (rain ){15,20}\w+( rain){15,20} …$/);
  assert.deepEqual(excerpts("In Oslo", [[], []]), [{ start: 0, end: 7 }]);
});

test("M is the key that types it on a French keyboard, and the one in its place on a Russian one", () => {
  const pressed = [
    ["m", "Semicolon"],
    [",", "KeyM"],
    ["ь", "KeyM"],
  ].map(([key, code]) => latinKey({ key, code }));
  assert.deepEqual(pressed, ["m", ",", "m"]);
});
