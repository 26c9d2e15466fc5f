// What a lead has changed in the form of settings, as the request that makes just that change.

/**
 * @typedef {object} Values
 * @property {string} name
 * @property {string} language
 * @property {object} settings
 * @property {string[]} types In the project's order. New ones come last.
 * @property {string[]} members
 * @property {object} [roles] By a member's name.
 */

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const only = (values, keys) => Object.fromEntries(keys.map((key) => [key, values[key]]));

/**
 * Gives the body of a PATCH, or null if nothing has changed.
 * @param {Values} shown What the form held when it was drawn. It may have rounded a number, or changed line ends.
 * @param {Values} typed What it holds now.
 * @param {Values} stored The project that the form was drawn from.
 */
export function changeOf(shown, typed, stored) {
  const settings = Object.keys(typed.settings).filter((key) => !isSame(shown.settings[key], typed.settings[key]));
  const places = [...shown.types.keys()].filter((place) => shown.types[place] !== typed.types[place]);
  const texts = ["name", "language"].filter((key) => shown[key] !== typed[key]);
  const changed = (values) => ({
    ...only(values, texts),
    settings: only(values.settings, settings),
    types: only(values.types, places),
  });
  const lists = {
    new_types: typed.types.slice(shown.types.length),
    assign: typed.members.filter((name) => !shown.members.includes(name)),
    unassign: shown.members.filter((name) => !typed.members.includes(name)),
  };
  const hasNewRole = (name) => typed.roles[name] !== (shown.roles[name] ?? "annotator");
  const named = Object.keys(typed.roles ?? {}).filter(hasNewRole);
  const roles = named.length > 0 && { roles: only(typed.roles, named) };
  const isChanged = [texts, settings, places, named, ...Object.values(lists)].flat().length > 0;
  return isChanged ? { ...changed(typed), ...lists, ...roles, was: changed(stored) } : null;
}

/**
 * Lists what a change would overwrite of somebody else's.
 * @param {object} change From `changeOf`.
 * @param {Values} now The project as it is stored now.
 * @returns {{field: string, theirs: *, yours: *}[]} `field` is the name of the form's control.
 */
export function overwritten(change, now) {
  const flat = ({ name, language, settings, types }) => ({
    ...(name && { name }),
    ...(language && { language }),
    ...settings,
    ...Object.fromEntries(Object.entries(types).map(([place, type]) => [`type${place}`, type])),
  });
  const [seen, wanted, stored] = [change.was, change, now].map(flat);
  return Object.keys(wanted)
    .filter((field) => !isSame(stored[field], seen[field]) && !isSame(stored[field], wanted[field]))
    .map((field) => ({ field, theirs: stored[field], yours: wanted[field] }));
}
