// Which command a key press means, under any keyboard layout.

/** The keys of the types, in the types' order. The letters are those that no command has. */
export const TYPE_KEYS = "1234567890qertyiopadfklzvm";

const COMMANDS = {
  ArrowRight: "right",
  ArrowLeft: "left",
  Home: "first",
  End: "last",
  ArrowDown: "nextSpan",
  ArrowUp: "previousSpan",
  Delete: "remove",
  Backspace: "remove",
  Enter: "save",
  x: "skip",
  u: "undo",
  b: "back",
  n: "resume",
  c: "comment",
  w: "splitWord",
  s: "toggleBreak",
  j: "joinNext",
  J: "joinPrevious",
  h: "toggleSuggestions",
  g: "toggleGuidelines",
  "?": "toggleKeys",
  "/": "findType",
  "+": "addType",
};

/** A key that is held down must not answer one item after another. */
const NOT_REPEATED = new Set(["save", "skip"]);

/** The keys and what they do, as the editor lists them. */
export const HELP = [
  ["← →", "Move; with Shift, select"],
  ["↓ ↑", "Go to the next or previous span or doubtful stretch"],
  ["1 2 3 …", "Give the selection that type; / finds one by name"],
  ["Delete", "Remove the span"],
  ["Enter", "Save, and go on"],
  ["u", "Undo"],
  ["b, n", "Go back to correct an item; return"],
  ["x, c", "Skip; comment"],
  ["w", "Split the word into characters"],
  ["s", "Start a sentence here, or stop doing so"],
  ["j, J", "Join with the next or previous sentence"],
  ["h, g", "Suggestions on or off; guidelines"],
  ["Mouse", "Drag or double-click to label, drag a span's edge to move it, click to select, Alt to split a word"],
  ["Touch", "Tap the first word, the last word, and then the type"],
];

/**
 * Says what a key press means in the editor.
 * @param {KeyboardEvent} event
 * @returns {{name: string, place?: number} | null} The command, or `null` if the press is the browser's. The command
 *   named "label" has the type's `place`.
 */
export function commandOf(event) {
  if (event.isComposing || event.altKey) return null;
  const key = latinKey(event);
  if (event.ctrlKey || event.metaKey) return key === "z" ? { name: "undo" } : null;
  if (key.length === 1 && TYPE_KEYS.includes(key)) return { name: "label", place: TYPE_KEYS.indexOf(key) };
  const name = COMMANDS[key];
  if (!name || (event.repeat && NOT_REPEATED.has(name))) return null;
  return { name };
}

/** Names a key by the Latin letter that it types, or else by what a US keyboard has in its place. Caps Lock is ignored. */
export function latinKey({ key, code, shiftKey }) {
  const cased = (letter) => (shiftKey ? letter.toUpperCase() : letter.toLowerCase());
  if (/^[a-z]$/i.test(key)) return cased(key);
  if (key === "?" || key === "+") return key;
  if (code === "KeyM" && key === ",") return key; // on a French keyboard, which has its M elsewhere
  if (code.startsWith("Key")) return cased(code.at(-1));
  if (key === "/") return key;
  if (code.startsWith("Digit")) return code.at(-1);
  if (code === "Slash") return shiftKey ? "?" : "/";
  return key;
}
