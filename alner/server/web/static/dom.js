// Building pages. Strings only ever become text nodes and attribute values, so that nobody's text can become markup.

const SVG = new Set(["svg", "g", "path", "circle", "line", "text"]);
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d6c91e", "#d55e00", "#0072b2", "#999999"]; // Okabe and Ito

/** h("a.button", {href, onclick}, "text", child, [children]). The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), guarded(value));
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

/** Whatever goes wrong in it is shown. */
export function guarded(action) {
  return async (...given) => {
    try {
      return await action(...given);
    } catch (error) {
      notice(error.message, "problem");
    }
  };
}

export function notice(content, kind = "fine") {
  const element = document.getElementById("notice");
  fill(element, h("span", content), h("button.quiet", { onclick: () => notice(null), "aria-label": "Close" }, "×"));
  Object.assign(element, { className: kind, hidden: !content });
}

/** Its button is off while `submit(values, form)` runs. */
export function form(submit, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    const [element, button] = [event.target, event.submitter ?? {}];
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

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));
export const tick = (label, attributes, hint) =>
  h("label.tick", h("input", { type: "checkbox", ...attributes }), h("span", label, hint && h("small", hint)));
export const choice = (name, options, chosen) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

export function table(headings, rows, empty = "Nothing yet.") {
  if (!rows.length) return h("p.faint", empty);
  const cell = (tag) => (content, column) => h(headings[column].startsWith("#") ? `${tag}.number` : tag, content);
  const head = h("tr", headings.map((text) => text.replace("#", "")).map(cell("th")));
  return h(
    "div.scrolls",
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

export function dialog(title, ...children) {
  const close = h("button.quiet", { onclick: () => element.close(), "aria-label": "Close" }, "×");
  const element = h(
    "dialog",
    { onclose: () => element.remove() },
    h("div.row", h("h2.grows", h("bdi", title)), close),
    children,
  );
  document.body.append(element);
  element.showModal();
  return element;
}

export const colour = (types, label) => COLOURS[Math.max(types.indexOf(label), 0) % COLOURS.length];
export const mark = (types, label, ...children) =>
  h("mark", { "data-label": label, "--colour": colour(types, label) }, children);

/** Of spans that overlap, the longest. */
export function outermost(spans) {
  const kept = [];
  for (const span of spans.toSorted((a, b) => b.end - b.start - (a.end - a.start))) {
    if (!kept.some((other) => overlaps(other, span))) kept.push(span);
  }
  return kept.sort((a, b) => a.start - b.start);
}

export const overlaps = (a, b) => a.start < b.end && b.start < a.end;

/** Offsets count code points, and JavaScript's strings do not. */
export function marked(text, spans, types) {
  const [characters, parts] = [Array.from(text), []];
  let at = 0;
  for (const { start, end, label } of outermost(spans)) {
    parts.push(characters.slice(at, start).join(""), mark(types, label, characters.slice(start, end).join("")));
    at = end;
  }
  return h("p.marked", { dir: "auto" }, parts, characters.slice(at).join(""));
}

export const count = (number) => Math.round(number).toLocaleString("en");
export const score = (number) => (number == null ? "–" : number.toFixed(2));
export const when = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const listed = (text) =>
  text
    .split(/[,\n，]/)
    .map((part) => part.trim())
    .filter(Boolean);
