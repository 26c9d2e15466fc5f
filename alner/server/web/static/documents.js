import { get } from "./api.js";
import { card, count, fill, h, table } from "./dom.js";

export async function show(main, project) {
  const first = new URLSearchParams(location.search).get("from") ?? 0;
  const { documents, more_from } = await get(`/projects/${project.id}/documents?first_row=${Number(first)}`);
  const annotate = `/projects/${project.id}/annotate`;
  const row = (document) => [
    h("a", { href: `${annotate}?document=${document.row}` }, h("bdi", document.name)),
    h("span.badge", { "data-kind": document.state }, document.state),
    document.people.join(", "),
    count(document.sentences),
  ];
  fill(
    main,
    h("div.row", h("h1.grows", h("bdi", project.name)), h("a.button.primary", { href: annotate }, "Annotate the next")),
    card(null, table(["Document", "State", "People", "#Sentences"], documents.map(row), "There is no text yet.")),
    more_from != null && h("a.button", { href: `?from=${more_from}` }, "Later documents"),
  );
}
