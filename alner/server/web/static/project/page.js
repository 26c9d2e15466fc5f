import { get } from "../api.js";
import { fill, guarded, h } from "../dom.js";
import { workLink } from "../home.js";

const TABS = { progress: "Progress", agreement: "Agreement", text: "Text", settings: "Settings", results: "Results" };

export async function show(main, { id }) {
  async function showTab() {
    const tab = Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "progress";
    const [project, module, body] = [await get(`/projects/${id}`), await import(`./${tab}.js`), h("div")];
    await module.show(body, project, showTab);
    fill(
      main,
      h(
        "div.row",
        h("h1.grows", h("bdi", project.name)),
        project.sentences > 0 && h("a.button.primary", { href: workLink(project) }, "Annotate"),
      ),
      h(
        "nav.tabs",
        Object.entries(TABS).map(([name, title]) =>
          h("a", { href: `#${name}`, "aria-current": name === tab && "page" }, title),
        ),
      ),
      body,
    );
  }
  addEventListener("hashchange", guarded(showTab));
  await showTab();
}
