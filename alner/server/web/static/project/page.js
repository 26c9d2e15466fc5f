// A project's page for its lead, with a tab for each job.

import { get } from "../api.js";
import { fill, guarded, h } from "../dom.js";
import { workLink } from "../home.js";

const TABS = {
  progress: "Progress",
  agreement: "Agreement",
  text: "Text",
  hints: "Hints",
  settings: "Settings",
  results: "Results",
};

const chosenTab = () => (Object.hasOwn(TABS, location.hash.slice(1)) ? location.hash.slice(1) : "progress");

/** Each tab's module has `show(body, project, showHeading)`, which fills the body. */
export async function show(main, { id }) {
  const heading = h("div.row");

  /** Fetches the project, shows its name and returns it. */
  async function showHeading() {
    const project = await get(`/projects/${id}`);
    document.title = `${project.name} · alner`;
    fill(
      heading,
      h("h1.grows", h("bdi", project.name)),
      project.sentences > 0 && h("a.button.primary", { href: workLink(project) }, "Annotate"),
    );
    return project;
  }

  async function showTab() {
    const tab = chosenTab();
    const body = h("div");
    const module = await import(`./${tab}.js`);
    await module.show(body, await showHeading(), showHeading);
    if (tab !== chosenTab()) return;
    const link = ([name, title]) => h("a", { href: `#${name}`, "aria-current": name === tab && "page" }, title);
    fill(main, heading, h("nav.tabs", Object.entries(TABS).map(link)), body);
  }

  addEventListener("hashchange", guarded(showTab));
  await showTab();
}
