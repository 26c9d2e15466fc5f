// The editor's dialogs.

import { dialog, h, table } from "../dom.js";

/** Asks for a type by its name or a part of it, and calls `choose` with the place of the best match. */
export function askForType(types, choose) {
  function onkeydown(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    const wanted = event.target.value.toLowerCase();
    const names = types.map((name) => name.toLowerCase());
    const place = names.includes(wanted) ? names.indexOf(wanted) : names.findIndex((name) => name.includes(wanted));
    if (place < 0) return;
    opened.close();
    choose(place);
  }
  const options = h(
    "datalist",
    { id: "types" },
    types.map((value) => h("option", { value })),
  );
  const opened = dialog(
    "Type",
    h("input", { list: "types", autofocus: true, onkeydown, "aria-label": "Type" }),
    options,
  );
}

/** Shows a whole document with its fields, scrolled to the item's range. */
export function showDocument({ name, text, fields }, { start, end }) {
  const characters = Array.from(text);
  const textOf = (from, to) => characters.slice(from, to).join("");
  const item = h("strong", textOf(start, end));
  const rows = Object.entries(fields).map(([key, value]) => [
    key,
    typeof value === "string" ? value : JSON.stringify(value),
  ]);
  dialog(
    name,
    rows.length > 0 && table(["Field", "Value"], rows),
    h("p.marked", { dir: "auto" }, textOf(0, start), item, textOf(end)),
  );
  item.scrollIntoView({ block: "center" });
}
