// Building pages. Strings only ever become text nodes and attribute values, so that nobody's text can become markup.

import { address } from "./paths.js";
import { tree } from "./spans.js";

const SVG = new Set(["svg", "g", "path", "circle", "line", "text"]);
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d6c91e", "#d55e00", "#0072b2", "#999999"]; // Okabe and Ito

/**
 * Makes an element.
 *
 * Attributes named `on…` are listeners, whose errors are shown as a notice, and those named `--…` are CSS variables.
 * A double click on a button counts once, unless the button has the attribute `data-repeats`.
 * @param {string} selector A tag and its classes, such as "a.button".
 * @param {...*} children An optional object of attributes, and then whatever `fill` takes.
 * @returns {Element}
 * @example h("a.button", { href: "/" }, "Projects")
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick" && tag === "button") element.addEventListener("click", guarded(withoutRepeats(value)));
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), guarded(value));
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name === "href" && value) element.setAttribute(name, address(value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** The second click of a double click may land on a button that the first has only just put there. */
function withoutRepeats(action) {
  return (event) => {
    if (event.detail > 1 && !event.currentTarget.hasAttribute("data-repeats")) return;
    if (!event.currentTarget.closest("#notice")) forgetProblem();
    return action(event);
  };
}

/** A language's name and code, such as "German (de)". */
export const languageName = (code) => `${new Intl.DisplayNames("en", { type: "language" }).of(code)} (${code})`;

/** Replaces an element's children by nodes, strings and nested arrays of them, without `false` and `null`. Returns it. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** Once `element` is redrawn, gives the focus to the first control with the name of the one that has it now. */
export function keepFocus(element) {
  const name = element.contains(document.activeElement) && document.activeElement.name;
  if (name) queueMicrotask(() => element.querySelector(`[name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true }));
}

/** Wraps a function, so that whatever it throws or rejects with is shown as a notice. */
export function guarded(action) {
  return async (...given) => {
    try {
      return await action(...given);
    } catch (error) {
      notice(error.message, "problem");
    }
  };
}

/**
 * Shows a message at the foot of the window, in place of the last one.
 * @param {*} content Whatever `fill` takes. `null` hides the message.
 * @param {"fine" | "busy" | "warning" | "problem" | "problem lasting"} kind
 */
export function notice(content, kind = "fine") {
  const element = document.getElementById("notice");
  fill(element, h("span", content), h("button.quiet", { onclick: () => notice(null), "aria-label": "Close" }, "×"));
  Object.assign(element, { className: kind, hidden: !content });
}

/** Hides the notice of a problem, once the person has gone on to something else. */
export function forgetProblem() {
  if (document.querySelector("#notice.problem:not(.lasting)")) notice(null);
}

/** Makes a bar for work that is under way. Without a `share` that is done, it only shows that the work goes on. */
export const progressBar = (label, share) => h("progress", { "aria-label": label, value: share });

/** Shows a notice with a bar until the promise `work` is settled, and gives what that gives. */
export function whileWaiting(text, work) {
  notice([text, " ", progressBar(text)], "busy");
  return work.finally(() => document.querySelector("#notice.busy") && notice(null));
}

/** Makes a form that calls `submit(values, form)`. Its button is disabled while that runs. */
export function form(submit, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    const element = event.target;
    const button = event.submitter ?? {};
    notice(null);
    button.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(element)), element);
    } finally {
      button.disabled = false;
    }
  }
  return h("form", { onsubmit }, children);
}

/** Makes a labelled control, with an optional hint under it. */
export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

/** Makes a labelled checkbox. */
export const tick = (label, attributes, hint) =>
  h("label.tick", h("input", { type: "checkbox", ...attributes }), h("span", label, hint && h("small", hint)));

/** Makes a drop-down list from an object that maps each value to its text. */
export const choice = (name, options, chosen) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );

/** Makes a boxed section. The title may be `null`. */
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

/**
 * Makes a table.
 * @param {string[]} headings One that starts with "#" heads a column of numbers.
 * @param {Array[]} rows The content of each cell.
 * @param {string} empty What is shown if there are no rows.
 */
export function table(headings, rows, empty = "Nothing yet.") {
  if (!rows.length) return h("p.faint", empty);
  const cell = (tag) => (content, column) => h(headings[column].startsWith("#") ? `${tag}.number` : tag, content);
  const head = h("tr", headings.map((text) => text.replace("#", "")).map(cell("th")));
  return h(
    "div.scrolls",
    { tabindex: 0 },
    h(
      "table",
      h("thead", head),
      h(
        "tbody",
        rows.map((row) => h("tr", row.map(cell("td")))),
      ),
    ),
  );
}

/** Opens a modal dialog, which removes itself when it is closed, and returns it. */
export function dialog(title, ...children) {
  const close = h("button.quiet", { onclick: () => element.close(), "aria-label": "Close" }, "×");
  const element = h(
    "dialog",
    { onclose: () => element.remove(), "aria-label": title },
    h("div.row", h("h2.grows", h("bdi", title)), close),
    children,
  );
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * Asks before something is done. Enter does it, and Escape does not.
 * @param {string} title
 * @param {string} action The text of the button that does it.
 * @param {...*} children What the dialog says. They may have fields.
 * @returns {Promise<?object>} The fields' values by their names, or `null` if the person declines.
 */
export function ask(title, action, ...children) {
  return new Promise((resolve) => {
    const answer = (values) => {
      opened.close();
      opened.remove();
      resolve(values);
    };
    const cancel = h("button", { type: "button", onclick: () => answer(null) }, "Cancel");
    const opened = dialog(title, form(answer, children, h("div.row", h("button.primary", action), cancel)));
    opened.addEventListener("close", () => resolve(null));
    opened.querySelector("form :is(input, .primary)").focus();
  });
}

/** Returns the colour of the type named `label`, by its place among the names `types`. */
export const colour = (types, label) => COLOURS[Math.max(types.indexOf(label), 0) % COLOURS.length];

/** Highlights `children` as a span of the type named `label`. */
export const mark = (types, label, ...children) =>
  h("mark", { "data-label": label, "--colour": colour(types, label) }, children);

/** Makes a paragraph of `text` with its spans highlighted. Their offsets count code points, and `look` names a class. */
export function marked(text, spans, types) {
  const characters = Array.from(text);
  function parts(nodes, from, to) {
    const own = nodes.map(({ span, inside }, place) => [
      characters.slice(nodes[place - 1]?.span.end ?? from, span.start).join(""),
      withLook(span, mark(types, span.label, parts(inside, span.start, span.end))),
    ]);
    return [own, characters.slice(nodes.at(-1)?.span.end ?? from, to).join("")];
  }
  return h("p.marked", { dir: "auto" }, parts(tree(spans), 0, characters.length));
}

function withLook({ look }, element) {
  if (look) element.classList.add(look);
  return element;
}

/** Writes a whole number with separators: "12,000". */
export const count = (number) => Math.round(number).toLocaleString("en");

/** Writes a number with its noun: "1 document", "2,000 documents". */
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${Math.round(number) === 1 ? one : many}`;

/** Writes a score with two decimals, or a dash if there is none. */
export const score = (number) => (number == null ? "–" : number.toFixed(2));

/** Writes a Unix time as a local date and time. */
export const when = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Splits what somebody typed at commas and line ends, and drops the blanks. */
export const listed = (text) =>
  text
    .split(/[,\n，]/)
    .map((part) => part.trim())
    .filter(Boolean);
