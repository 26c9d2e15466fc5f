// A project's page: its sections in the order of the work, each with the tabs that the user's role allows.

import { get } from "../api.js";
import { fill, forgetProblem, guarded, h } from "../dom.js";
import { workLink } from "../home.js";
import { notePlace, returnToPlace } from "./place.js";

const PROGRESS = { Progress: { progress: "Progress" } };
const CHECKS = { review: "Review", agreement: "Agreement", errors: "Errors", search: "Search" };
/** By role: each section's title, and its tabs' titles by the names of their modules. */
const SECTIONS = {
  annotator: { "Your labels": { search: "Your labels" } },
  reviewer: { ...PROGRESS, Check: CHECKS },
  lead: {
    "Set up": { text: "Text", hints: "Hints", links: "Links" },
    ...PROGRESS,
    Check: { ...CHECKS, repair: "Repair" },
    Results: { results: "Results" },
    Settings: { settings: "Settings" },
  },
};

/** Each tab's module has `show(body, project, showHeading)`, which fills the body. */
export async function show(main, { id, role, sentences }) {
  const sections = SECTIONS[role];
  const heading = h("div");
  const usual = role === "annotator" ? "search" : role === "lead" && sentences === 0 ? "text" : "progress";

  /** What follows a "?" in the address's fragment is the tab's own. */
  function chosenTab() {
    const [name] = location.hash.slice(1).split("?");
    return Object.values(sections).some((tabs) => Object.hasOwn(tabs, name)) ? name : usual;
  }

  /** Fetches the project, shows its name and returns it. */
  async function showHeading() {
    const project = await get(`/projects/${id}`);
    document.title = `${project.name} · alner`;
    const annotate = project.sentences > 0 && h("a.button.primary", { href: workLink(project) }, "Annotate");
    fill(heading, h("div.row", h("h1.grows", h("bdi", project.name)), annotate), role === "lead" && nextStep(project));
    return project;
  }

  async function showTab() {
    const tab = chosenTab();
    const body = h("div");
    const module = await import(`./${tab}.js`);
    await module.show(body, await showHeading(), showHeading);
    if (tab !== chosenTab()) return;
    const hadFocus = document.activeElement.closest("nav")?.className;
    fill(main, heading, navigation(sections, tab), body);
    main.querySelector(`nav.${hadFocus} [aria-current]`)?.focus({ preventScroll: true });
    main.querySelector(".sections [aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  addEventListener("hashchange", forgetProblem);
  addEventListener("hashchange", guarded(showTab));
  main.addEventListener("click", notePlace);
  await showTab();
  returnToPlace(main);
}

function navigation(sections, tab) {
  const link = (name, title, isCurrent) => h("a", { href: `#${name}`, "aria-current": isCurrent && "page" }, title);
  const own = Object.values(sections).find((tabs) => Object.hasOwn(tabs, tab));
  const ofSections = Object.entries(sections).map(([title, tabs]) => link(Object.keys(tabs)[0], title, tabs === own));
  const ofTabs = Object.entries(own).map(([name, title]) => link(name, title, name === tab));
  return [
    h("nav.sections", { "aria-label": "Sections" }, ofSections),
    ofTabs.length > 1 && h("nav.tabs", { "aria-label": "Tabs of the section" }, ofTabs),
  ];
}

/** Says what a new project lacks, until it has text, types and a first answer. */
function nextStep({ sentences, types, has_labels }) {
  const step = (...words) => h("p.callout.next-step", h("strong", "Next: "), words);
  const link = (href, text) => h("a", { href }, text);
  if (sentences === 0) return step(link("#text", "add the text"), " that is to be labelled.");
  if (types.length === 0) return step(link("#settings", "name the types"), " of the entities to find.");
  if (has_labels) return null;
  return step(
    "press Annotate, and label a first item. If you have a list of names or a model, ",
    link("#hints", "add it first"),
    " to get suggestions.",
  );
}
