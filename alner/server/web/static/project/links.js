// The tab Links: addresses by which Label Studio and INCEpTION use this project as their model.

import { api, post } from "../api.js";
import { card, dialog, field, h, when } from "../dom.js";
import { keepFresh } from "../fresh.js";
import { address } from "../paths.js";

const TOOLS = {
  "label-studio": [
    "Label Studio",
    "In Label Studio, open the project's Settings, then Model, then Connect Model. Paste this as the Backend URL, with no authentication.",
  ],
  inception: [
    "INCEpTION",
    "In INCEpTION, open the project's Settings, then Recommenders. Create one with the tool External recommender, paste this as its Remote URL, and set Training capability to Training required.",
  ],
};

export async function show(body, project) {
  const path = `/projects/${project.id}/links`;
  const actions = {
    async link(tool) {
      const made = await post(`${path}/${tool}`).finally(update);
      showAddress(tool, location.origin + address(made.path));
    },
    revoke(tool) {
      async function revoke() {
        await api("DELETE", `${path}/${tool}`);
        question.close();
        await update();
      }
      const question = dialog(
        `Revoke the link to ${TOOLS[tool][0]}?`,
        h("p", "Its address stops working for good. The text and the labels that came by it stay."),
        h("button.primary", { onclick: revoke }, "Revoke"),
      );
    },
  };
  const update = await keepFresh(body, path, (links) => [
    h(
      "p",
      "People can stay in their own editor. The texts that it shows join this project, its annotations become answers, and it gets this project's suggestions.",
    ),
    project.kind === "active" &&
      h(
        "p.faint",
        "Labels from another tool cannot measure the model, since people see its suggestions there. So the audit ends when the first of them come.",
      ),
    h(
      "div.columns",
      Object.entries(links).map(([tool, link]) => toolCard(tool, link, actions)),
    ),
  ]);
}

function toolCard(tool, link, actions) {
  const [title] = TOOLS[tool];
  if (!link) {
    return card(
      title,
      h("p.faint", "Not linked."),
      h("button", { onclick: () => actions.link(tool) }, `Link ${title}`),
    );
  }
  return card(
    title,
    h(
      "p",
      "Linked by ",
      h("bdi", link.user),
      ` on ${when(link.time)}. `,
      link.called ? `It last called on ${when(link.called)}.` : "It has not called yet.",
    ),
    link.problem &&
      h("p.callout.warning", `Last refused, on ${when(link.problem.time)}: `, h("bdi", link.problem.what)),
    h("button", { onclick: () => actions.revoke(tool) }, "Revoke"),
  );
}

function showAddress(tool, url) {
  const [title, steps] = TOOLS[tool];
  const input = h("input", { value: url, readonly: true, size: 60, onfocus: () => input.select() });
  dialog(
    `The address for ${title}`,
    h("p", steps),
    field(
      "Address",
      input,
      "Its last part is the secret, and it is shown only now. Whoever has it can add and withdraw text and labels in this project, and use its model.",
    ),
    h(
      "p.faint",
      `If ${title} runs in a container or on another machine, put in the name under which it reaches this server.`,
    ),
  );
  input.focus();
}
