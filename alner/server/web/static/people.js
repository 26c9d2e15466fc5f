import { api, get, post } from "./api.js";
import { card, dialog, field, fill, form, h, notice, table, tick } from "./dom.js";

const newPassword = () =>
  field(
    "Password",
    h("input", { name: "password", type: "password", required: true, minlength: 8, autocomplete: "new-password" }),
    "8 characters or more",
  );

export async function show(main) {
  const change = (user, values) =>
    api("PATCH", `/users/${encodeURIComponent(user.name)}`, values).finally(() => show(main));

  function setPassword(user) {
    const submit = (values) =>
      change(user, values).then(() => {
        opened.close();
        notice(`${user.name} has a new password.`);
      });
    const opened = dialog(`A new password for ${user.name}`, form(submit, newPassword(), h("button.primary", "Set")));
  }

  const row = (user) => [
    user.name,
    tick("Administrator", { checked: user.is_admin, onchange: () => change(user, { is_admin: !user.is_admin }) }),
    tick("Can log in", { checked: user.is_active, onchange: () => change(user, { is_active: !user.is_active }) }),
    h("button", { onclick: () => setPassword(user) }, "Set password"),
  ];
  const add = (values) => post("/users", { ...values, is_admin: "is_admin" in values }).then(() => show(main));
  fill(
    main,
    h("h1", "People"),
    card(null, table(["Name", "Role", "Account", "#"], (await get("/users")).map(row))),
    card(
      "New account",
      form(
        add,
        field("Name", h("input", { name: "name", required: true, autocomplete: "off" })),
        newPassword(),
        tick(
          "Administrator",
          { name: "is_admin" },
          "Manages people and all projects. Others annotate in the projects that they are assigned to.",
        ),
        h("button.primary", "Add"),
      ),
    ),
  );
}
