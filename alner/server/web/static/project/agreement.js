// The tab Agreement: how far annotators agree, and the items that are left to settle.

import { get, post } from "../api.js";
import { card, count, fill, h, keepFocus, score, table } from "../dom.js";
import { itemPath } from "../paths.js";
import { differing } from "./versions.js";

export async function show(body, project) {
  const base = `/projects/${project.id}`;
  const { pairs, unsettled, disagreements } = await get(`${base}/agreement`);
  // The list is drawn again after a refusal too, so that the answer which overtook this one is seen.
  const settle = (item, labels) =>
    post(`${base}/items/${item}/answers`, { status: "settled", ...labels }).finally(() => show(body, project));
  const version = ({ item, text, revision, versions }, { user, spans, breaks, types, type_ids, comment }) =>
    h(
      "div.version",
      h(
        "div.row",
        h("strong.grows", user),
        h(
          "button",
          { name: "settle", onclick: () => settle(item, { spans, breaks, types, type_ids, revision }) },
          "This is right",
        ),
      ),
      differing(
        text,
        spans,
        versions.map((each) => each.spans),
        project.types,
      ),
      comment && h("small", h("bdi", comment)),
    );
  const disagreement = (found) =>
    card(
      null,
      h(
        "div.row",
        h("small.grows", h("bdi", found.document)),
        h("a", { href: itemPath(project.id, found.item, true) }, "Neither: edit"),
      ),
      h(
        "div.columns",
        found.versions.map((each) => version(found, each)),
      ),
    );
  const row = (pair) => [
    pair.people.join(" and "),
    count(pair.items),
    score(pair.strict),
    score(pair.relaxed),
    score(pair.kappa),
  ];
  keepFocus(body);
  fill(
    body,
    card(
      "Between annotators",
      table(
        ["People", "#Items", "#Strict F1", "#Relaxed F1", "#Cohen's kappa"],
        pairs.map(row),
        "No item has been answered by two people. Set an overlap under Settings.",
      ),
      pairs.length > 0 &&
        h(
          "small",
          "Strict: the same span and type. Relaxed: the same type, and any overlap. Kappa is on each token's type.",
        ),
    ),
    pairs.length > 0 && h("h2", `${count(unsettled)} to settle`),
    disagreements.map(disagreement),
  );
}
