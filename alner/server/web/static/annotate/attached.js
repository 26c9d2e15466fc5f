// What came with the uploaded spans: their attributes, links and notes, and the relations between them.

import { h } from "../dom.js";
import { coincides } from "../spans.js";

/** Lists those that hold for a draft's spans, or returns nothing if none does. */
export function attachedTo(draft) {
  const holds = (range) => draft.spans.some((span) => coincides(span, range));
  const isElsewhere = ({ start, end }) => start < 0 || end > draft.characters.length;
  const quoted = (span) => h("strong", h("bdi", span.text));
  const { details = [], relations = [] } = draft.item;
  const lines = [
    ...details.filter(holds).map((span) => h("li", quoted(span), ": ", h("bdi", inWords(span.fields)))),
    ...relations
      .filter(({ head, tail }) => [head, tail].every((end) => holds(end) || isElsewhere(end)))
      .map(({ head, tail, label }) => h("li", quoted(head), " ", h("bdi", label), " → ", quoted(tail))),
  ];
  return lines.length > 0 && h("ul.attached", { "aria-label": "Attributes, links and relations" }, lines);
}

function inWords({ attributes, gaps, ...others }) {
  const said = ([name, value]) =>
    value === true ? name : `${name} ${typeof value === "object" ? JSON.stringify(value) : value}`;
  const fields = [...Object.entries(attributes ?? {}), ...Object.entries(others)];
  return [...fields.map(said), ...(gaps ? ["has a gap"] : [])].join(", ");
}
