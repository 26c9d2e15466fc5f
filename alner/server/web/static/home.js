import { get, me, post, upload } from "./api.js";
import { card, choice, count, field, fill, form, h, listed, table } from "./dom.js";
import { keepFresh } from "./fresh.js";
import { go } from "./paths.js";
import { modelState } from "./project/model.js";

export const KINDS = {
  active: "Active learning: the model chooses sentences",
  plain: "Plain: every document is annotated",
};
export const workLink = (project) => `/projects/${project.id}/${project.kind === "plain" ? "documents" : "annotate"}`;

export async function show(main) {
  const list = h("div");
  const forms = me.is_admin && h("div.columns", newProject(await get("/choices")), restoring());
  await keepFresh(list, "/projects", listOf);
  fill(main, h("h1", "Projects"), list, forms);
}

function listOf(projects) {
  const [live, deleted] = ["live", "deleted"].map((state) => projects.filter((project) => project.state === state));
  const hasModels = live.some((project) => project.worker);
  const row = (project) => [
    h("bdi", h("a", { href: `/projects/${project.id}` }, project.name)),
    KINDS[project.kind].split(":")[0],
    ...(hasModels ? [project.worker ? modelCell(project) : ""] : []),
    count(project.sentences),
    count(project.answered),
    h("a.button", { href: workLink(project) }, "Annotate"),
  ];
  const bringBack = (project) =>
    h(
      "button",
      { onclick: () => post(`/projects/${project.id}/undelete`).then(() => location.reload()) },
      "Bring back",
    );
  const none = me.is_admin
    ? "There is no project yet. Make one below."
    : "You have not been assigned to a project yet.";
  const headings = ["Name", "Kind", ...(hasModels ? ["Model"] : []), "#Sentences", "#Your items", "#"];
  return [
    card(null, table(headings, live.map(row), none)),
    deleted.length > 0 &&
      card(
        "Deleted",
        table(
          ["Name", "#"],
          deleted.map((project) => [project.name, bringBack(project)]),
        ),
      ),
  ];
}

function modelCell(project) {
  const { title, seen } = modelState(project);
  return [title, seen && h("small", seen)];
}

function newProject(choices) {
  async function submit({ types, tagger, ...values }) {
    const project = await post("/projects", { ...values, types: listed(types), settings: { tagger } });
    go(`/projects/${project.id}#text`);
  }
  return card(
    "New project",
    form(
      submit,
      field("Name", h("input", { name: "name", required: true, maxlength: 100, dir: "auto" })),
      field(
        "Types",
        h("input", { name: "types", placeholder: "Person, Place", dir: "auto" }),
        "Separated by commas. You can add more later.",
      ),
      field("Kind", choice("kind", KINDS)),
      field("Tagger", choice("tagger", choices.tagger)),
      field(
        "Language",
        h("input", { name: "language", value: "auto", required: true }),
        "auto finds it from the text. Or give a code such as en, de, ar or zh.",
      ),
      h("button.primary", "Make the project"),
    ),
  );
}

function restoring() {
  async function submit({ file, name }) {
    const project = await upload(`/backups?${new URLSearchParams(name ? { name } : {})}`, [file]);
    go(`/projects/${project.id}`);
  }
  return card(
    "Restore a backup",
    form(
      submit,
      field("Backup", h("input", { name: "file", type: "file", accept: ".zip", required: true })),
      field("As", h("input", { name: "name", placeholder: "Its own name" })),
      h("button", "Restore"),
    ),
  );
}
