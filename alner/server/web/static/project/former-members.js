// The card under Settings on which a lead says who the people of a restored backup are.

import { get, post } from "../api.js";
import { ask, card, count, h, notice, table } from "../dom.js";

/** Makes the card, or gives `null` if nobody is left to decide on. `onDecision` is called after each decision. */
export async function formerMembers(base, onDecision) {
  const path = `${base}/former-members`;
  const people = await get(path);
  if (!people.length) return null;

  async function decide(name, is_same_person) {
    const question = `Keep this work apart from any account called ${name}?`;
    if (!is_same_person && !(await ask(question, "Keep it apart", h("p", "That is for good.")))) return;
    await post(path, { name, is_same_person }).finally(onDecision);
    notice(is_same_person ? `${name} goes on as before.` : `The work of ${name} is kept under another name.`);
  }
  const row = ({ name, role, answers, has_account }) => [
    h("bdi", name),
    role ?? "none",
    count(answers),
    h(
      "div.row",
      has_account
        ? h("button", { onclick: () => decide(name, true) }, "Same person")
        : h("span.faint", "No account has this name yet."),
      h("button", { onclick: () => decide(name, false) }, "Somebody else"),
    ),
  ];
  return card(
    "People of the backup",
    h(
      "p",
      "The restore has assigned nobody. If the account of the same name is the same person, it gets their role, answers ",
      "and drafts. If it is somebody else's, the answers go on counting under another name.",
    ),
    table(["Name", "Role then", "Answers", "The account here is"], people.map(row)),
  );
}
