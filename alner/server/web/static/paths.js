// The pages name every path from alner's own root. Behind a proxy, that root has a prefix.

const prefix = () => globalThis.document?.documentElement?.dataset.prefix ?? "";

/** Gives the browser's address for one of alner's paths. Any other address stays as it is. */
export const address = (path) => (path.startsWith("/") ? prefix() + path : path);

/** Gives this page's path, without the prefix. */
export const here = () => location.pathname.slice(prefix().length) || "/";

/** Goes to one of alner's paths. */
export const go = (path) => location.assign(address(path));

/** Gives the path of an item in the editor, from which saving or closing leads back to the tab that is shown now. */
export function itemPath(projectId, item, isToSettle = false) {
  const query = new URLSearchParams({ item, back: location.hash || "#progress" });
  return `/projects/${projectId}/annotate?${query}${isToSettle ? "&settle" : ""}`;
}
