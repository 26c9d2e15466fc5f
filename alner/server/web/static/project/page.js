// A project's page, with a tab for each job that the user's role allows.

import { get } from "../api.js";
import { fill, guarded, h } from "../dom.js";
import { workLink } from "../home.js";

const OF_REVIEWERS = {
  progress: "Progress",
  search: "Search",
  review: "Review",
  agreement: "Agreement",
  errors: "Errors",
};
const OF_LEADS = {
  repair: "Repair",
  text: "Text",
  hints: "Hints",
  links: "Links",
  settings: "Settings",
  results: "Results",
};
const TABS = { annotator: { search: "Your labels" }, reviewer: OF_REVIEWERS, lead: { ...OF_REVIEWERS, ...OF_LEADS } };

/** What follows a "?" in the address's fragment is the tab's own. */
function chosenAmong(tabs) {
  const [name] = location.hash.slice(1).split("?");
  return Object.hasOwn(tabs, name) ? name : Object.keys(tabs)[0];
}

/** Each tab's module has `show(body, project, showHeading)`, which fills the body. */
export async function show(main, { id, role }) {
  const tabs = TABS[role];
  const chosenTab = () => chosenAmong(tabs);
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
    fill(main, heading, h("nav.tabs", Object.entries(tabs).map(link)), body);
    main.querySelector(".tabs [aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  addEventListener("hashchange", guarded(showTab));
  await showTab();
}
