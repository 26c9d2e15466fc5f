// The tab Search. The search is in the address, so that the way back from the editor leads to the same hits.

import { get, queryOf } from "../api.js";
import { card, choice, count, field, fill, form, h, table, tick } from "../dom.js";
import { Hits } from "./hits.js";

const FIND = {
  spans: "Labelled spans",
  unmarked: "Occurrences left unmarked",
  items: "Finished items",
  skips: "Skipped items",
  settled: "Settled items",
};
const SOURCES = {
  "": "Any",
  person: "A person",
  suggestion: "A suggestion that was kept",
  self_tagged: "Self-tagged",
  imported: "Imported",
};

const linkTo = (values) => `#search?${queryOf(values)}`;

export async function show(body, project) {
  const base = `/projects/${project.id}`;
  const values = {
    find: "spans",
    ...Object.fromEntries(new URLSearchParams(location.hash.split("?").slice(1).join("?"))),
  };
  const groups = h("div");
  const spelt = (text) => h("a", { href: linkTo({ ...values, text }) }, h("bdi", text));
  const hits = new Hits(project, values.find, (from) => get(pathOf(base, values, from)), refresh, spelt);

  async function refresh() {
    const grouped = values.find === "spans" && get(`${base}/mentions?${queryOf(asSent(values))}`);
    const [found] = await Promise.all([grouped, hits.load()]);
    fill(groups, found && found.mentions.length > 0 && mentions(found, values));
  }

  function search(typed) {
    if (linkTo(typed) === location.hash) return refresh();
    location.hash = linkTo(typed);
  }

  fill(body, card(null, searchForm(project, values, search)), groups, hits.element);
  await refresh().catch((error) => fill(hits.element, h("p.callout.warning", error.message)));
}

function pathOf(base, values, from) {
  if (values.find === "unlabelled")
    return `${base}/unlabelled?${new URLSearchParams({ text: values.text ?? "", first_row: from })}`;
  return `${base}/search?${queryOf({ ...asSent(values), offset: from })}`;
}

function asSent({ since, until, ...others }) {
  const seconds = (local) => local && new Date(local).getTime() / 1000;
  return { ...others, since: seconds(since), until: seconds(until) };
}

function searchForm({ types, role }, values, search) {
  const reviews = role !== "annotator";
  const input = (name, more) => h("input", { name, value: values[name] ?? "", dir: "auto", ...more });
  const filters = ["type", "annotator", "source", "since", "until", "comment", "exact"];
  const typeNames = { "": "Any", ...Object.fromEntries(types.map((name) => [name, name])) };
  const places = reviews ? { ...FIND, unlabelled: "Unlabelled text" } : FIND;
  return form(
    search,
    h(
      "div.row.searching",
      field("Words", input("text", { type: "search", maxlength: 200, placeholder: "aspirin, or aspir*" })),
      field("In", choice("find", places, values.find)),
      h("button.primary", "Search"),
    ),
    h(
      "details",
      { open: filters.some((name) => values[name]) },
      h("summary", "Filters"),
      h(
        "div.type-map",
        field("Type", choice("type", typeNames, values.type)),
        field("Source", choice("source", SOURCES, values.source)),
        reviews && [
          field("Annotator", input("annotator")),
          field("Comment", input("comment", { placeholder: "Words, or * for any" })),
        ],
        field("From", input("since", { type: "datetime-local" })),
        field("Until", input("until", { type: "datetime-local" })),
      ),
      tick("The span is just this name", { name: "exact", checked: !!values.exact }),
    ),
  );
}

function mentions({ mentions, is_complete }, values) {
  const about = { ...values, exact: "on", type: "" };
  const row = ({ text, types, unmarked }) => [
    h("a", { href: linkTo({ ...about, text }) }, h("bdi", text)),
    Object.entries(types)
      .sort(([, one], [, other]) => other - one)
      .map(([type, number], place) => [
        place > 0 && ", ",
        h("a", { href: linkTo({ ...about, text, type }) }, h("bdi", type), ` ${count(number)}`),
      ]),
    unmarked || !is_complete
      ? h("a", { href: linkTo({ ...about, text, find: "unmarked", source: "" }) }, count(unmarked), !is_complete && "+")
      : "0",
  ];
  return h(
    "details.card.mentions",
    { open: true },
    h("summary", "The commonest mentions among these spans"),
    table(["Mention", "Types", "#Left unmarked"], mentions.map(row)),
    !is_complete && h("small", "Unmarked ones were counted in the first 1,000 items. Follow a count to see them all."),
  );
}
