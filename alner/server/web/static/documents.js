// The list of a plain project's documents.

import { get } from "./api.js";
import { card, count, fill, h, plural, table } from "./dom.js";
import { here } from "./paths.js";

/** Shows the documents in `main`, from the row that the address has as `from`. */
export async function show(main, project) {
  const firstRow = Number(new URLSearchParams(location.search).get("from"));
  const { documents, more_from } = await get(`/projects/${project.id}/documents?first_row=${firstRow}`);
  const annotate = `/projects/${project.id}/annotate`;
  const row = (document) => [
    h("a", { href: `${annotate}?document=${document.row}` }, h("bdi", document.name)),
    [
      h("span.badge", { "data-kind": document.state }, document.state),
      document.skipped_pages > 0 && h("small", `${plural(document.skipped_pages, "page")} skipped`),
    ],
    document.people.join(", "),
    count(document.sentences),
  ];
  fill(
    main,
    h(
      "div.row",
      h("h1.grows", h("a", { href: `/projects/${project.id}` }, h("bdi", project.name))),
      h("a.button.primary", { href: annotate }, "Annotate the next"),
    ),
    card(null, table(["Document", "State", "People", "#Sentences"], documents.map(row), "There is no text yet.")),
    h(
      "div.row",
      firstRow > 0 && h("a.button", { href: here() }, "First documents"),
      more_from != null && h("a.button", { href: `?from=${more_from}` }, "Later documents"),
    ),
  );
}
