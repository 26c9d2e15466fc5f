import { api, get, post } from "../api.js";
import { card, choice, colour, field, fill, form, h, listed, notice, tick } from "../dom.js";

export async function show(body, project, refresh) {
  const base = `/projects/${project.id}`;
  const choices = await get("/choices");
  const [users, others] = [await get("/users"), h("div")];
  const saved = async (request) => {
    await request;
    await refresh();
    notice("Saved.");
  };
  /** Without touching what is being typed into the other form. */
  const savedAside = async (request) => {
    await request;
    showOthers(await get(base));
    notice("Saved.");
  };
  const showOthers = (now) =>
    fill(others, types(base, now, savedAside), members(base, now, users, savedAside), whole(base, now, refresh));
  fill(body, h("div.columns", general(base, project, choices, saved), showOthers(project)));
}

function general(base, { name, kind, settings }, choices, saved) {
  function submit({ name, examples, overlap, ...values }) {
    const ticks = { suggestions: "suggestions" in values, self_tagging: "self_tagging" in values };
    return saved(
      api("PATCH", base, {
        name,
        settings: { ...values, ...ticks, overlap: overlap / 100, examples: listed(examples ?? "") },
      }),
    );
  }
  /** A plug-in that has gone stays in the list, lest saving the form replace it unasked. */
  const offered = (key, chosen = settings[key]) =>
    choice(key, { ...choices[key], [chosen]: choices[key][chosen] ?? `${chosen} (not installed)` }, chosen);
  const number = (name, value, min, max) => h("input", { name, value, min, max, type: "number", required: true });
  return card(
    "How it works",
    form(
      submit,
      field("Name", h("input", { name: "name", value: name, required: true, dir: "auto" })),
      field(
        "Guidelines",
        h("textarea", { name: "guidelines", rows: 7, dir: "auto" }, settings.guidelines),
        "Annotators have them beside the text.",
      ),
      tick(
        "Show suggestions",
        { name: "suggestions", checked: settings.suggestions },
        "The model's spans are there to be corrected.",
      ),
      field(
        "Overlap, in percent",
        number("overlap", Math.round(100 * settings.overlap), 0, 100),
        "So many items go to two people, to measure their agreement.",
      ),
      field("Tagger", offered("tagger")),
      kind === "active" && [
        field(
          "Example names",
          h("input", { name: "examples", value: settings.examples.join(", "), dir: "auto" }),
          "Separated by commas. Sentences with them are asked first.",
        ),
        field("Strategy", offered("strategy")),
        field("Committee", offered("committee")),
        tick(
          "Self-tagging",
          { name: "self_tagging", checked: settings.self_tagging },
          "Only the stretches that the model doubts are asked.",
        ),
        field(
          "Batch size",
          number("batch_size", settings.batch_size, 1, 200),
          "The model learns after so many answers, or after a pause.",
        ),
        field(
          "Audit sentences",
          number("audit_size", settings.audit_size, 0, 5000),
          "Random ones that are mixed in, to estimate F1.",
        ),
      ],
      h("button.primary", "Save"),
    ),
  );
}

function types(base, project, saved) {
  const line = (former, action) =>
    form(
      ({ name }) => saved(post(`${base}/types`, { name, former })),
      h(
        former ? "div.row.swatch" : "div.row",
        { "--colour": colour(project.types, former) },
        h("input.grows", {
          name: "name",
          value: former,
          required: true,
          dir: "auto",
          "aria-label": former ?? "New type",
          placeholder: "New type",
        }),
        h("button", action),
      ),
    );
  return card(
    "Types",
    project.types.map((name) => line(name, "Rename")),
    line(null, "Add"),
  );
}

function members(base, project, users, saved) {
  const submit = (_, element) => saved(api("PUT", `${base}/members`, { names: new FormData(element).getAll("names") }));
  const boxes = users.map(({ name }) =>
    tick(name, { name: "names", value: name, checked: project.members.includes(name) }),
  );
  return card(
    "Annotators",
    form(submit, boxes, h("div.row", h("button", "Assign"), h("a", { href: "/people" }, "Add people"))),
  );
}

function whole(base, project, refresh) {
  async function copy() {
    const name = prompt("The name of the copy, which has all the answers too", `${project.name} 2`);
    if (name) location.assign(`/projects/${(await post(`${base}/copy`, { name })).id}`);
  }
  async function reset() {
    if (!confirm("Start again? People's answers stop counting, and are kept in the history.")) return;
    await post(`${base}/reset`);
    await refresh();
    notice("The project starts again.");
  }
  async function remove() {
    if (confirm("Delete the project? It can be brought back."))
      await api("DELETE", base).then(() => location.assign("/"));
  }
  return card(
    "The whole project",
    h(
      "div.row",
      h("button", { onclick: copy }, "Copy"),
      h("button", { onclick: reset }, "Reset"),
      h("button.danger", { onclick: remove }, "Delete"),
    ),
  );
}
