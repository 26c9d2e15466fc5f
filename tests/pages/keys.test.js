import assert from "node:assert/strict";
import { test } from "node:test";
import { commandOf, TYPE_KEYS } from "../../alner/server/web/static/annotate/keys.js";

const PRESSES = {
  Russian: [
    ["ч", "KeyX", "skip"],
    ["г", "KeyU", "undo"],
    ["О", "Shift+KeyJ", "joinPrevious"],
    ["й", "KeyQ", 10],
    [".", "Slash", "findType"],
    ["?", "Shift+Digit7", "toggleKeys"],
    ["я", "Control+KeyZ", "undo"],
  ],
  Greek: [
    ["χ", "KeyX", "skip"],
    [";", "KeyQ", 10],
  ],
  Hebrew: [
    ["'", "KeyW", "splitWord"],
    ["/", "KeyQ", 10],
    ["נ", "KeyB", "back"],
  ],
  Arabic: [
    ["لا", "KeyB", "back"],
    ["١", "Digit1", 0],
    ["؟", "Shift+Slash", "toggleKeys"],
  ],
  Hindi: [["ं", "KeyX", "skip"]],
  Thai: [
    ["ๅ", "Digit1", 0],
    ["ป", "KeyX", "skip"],
  ],
  French: [
    ["&", "Digit1", 0],
    ["w", "KeyZ", "splitWord"],
    ["?", "Shift+KeyM", "toggleKeys"],
  ],
  German: [
    ["/", "Shift+Digit7", "findType"],
    ["z", "Control+KeyY", "undo"],
  ],
  Dvorak: [["x", "KeyB", "skip"]],
  "US with Caps Lock": [
    ["J", "KeyJ", "joinNext"],
    ["j", "Shift+KeyJ", "joinPrevious"],
    ["2", "Numpad2", 1],
  ],
};

for (const [layout, presses] of Object.entries(PRESSES)) {
  test(`the keys work under the layout: ${layout}`, () => {
    for (const [key, place, expected] of presses) {
      const event = {
        key,
        code: place.split("+").at(-1),
        shiftKey: place.startsWith("Shift"),
        ctrlKey: place.startsWith("Control"),
      };
      const command = commandOf(event);
      assert.equal(command?.place ?? command?.name, expected, key);
    }
  });
}

test("the browser's shortcuts, and an Enter that is held down, are no commands", () => {
  assert.equal(commandOf({ key: "x", code: "KeyX", ctrlKey: true }), null);
  assert.equal(commandOf({ key: "ArrowLeft", code: "ArrowLeft", altKey: true }), null);
  assert.equal(commandOf({ key: "Enter", code: "Enter", repeat: true }), null);
});

test("no type takes the key of a command", () => {
  assert.deepEqual(
    [..."xubncwsjhg"].filter((key) => TYPE_KEYS.includes(key)),
    [],
  );
});
