// The place in a tab from which an item was opened, to which the way back from the editor leads.

const KEY = "alner-place";
const ITEM_LINKS = 'a[href*="/annotate?item="]';

/** Gives the number of the link that was followed, among the tab's links to items, if the editor has led back here. */
export function placeLeft() {
  const [address, place] = JSON.parse(sessionStorage.getItem(KEY)) ?? [];
  return address === location.href ? place : null;
}

/** Listens to clicks, and remembers one on a link to an item. */
export function notePlace({ target, currentTarget }) {
  const place = [...currentTarget.querySelectorAll(ITEM_LINKS)].indexOf(target.closest(ITEM_LINKS));
  if (place >= 0) sessionStorage.setItem(KEY, JSON.stringify([location.href, place]));
}

/** Shows and focuses the link that was followed, or the one that has taken its place. */
export function returnToPlace(main) {
  const [place, links] = [placeLeft(), [...main.querySelectorAll(ITEM_LINKS)]];
  sessionStorage.removeItem(KEY);
  const link = place !== null && (links[place] ?? links.at(-1));
  if (!link) return;
  link.closest("details")?.setAttribute("open", "");
  link.scrollIntoView({ block: "center" });
  link.focus({ preventScroll: true });
}
