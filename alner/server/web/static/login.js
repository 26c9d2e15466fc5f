import { post } from "./api.js";
import { card, field, fill, form, h } from "./dom.js";
import { address, here } from "./paths.js";

export function show(main) {
  const isSetup = here() === "/setup";

  async function submit(values) {
    await (isSetup ? post("/setup", { ...values, token: location.hash.slice(1) }) : post("/login", values));
    const next = new URLSearchParams(location.search).get("next") ?? "";
    location.replace(address(/^\/\w[\w/]*$/.test(next) ? next : "/"));
  }

  const password = isSetup ? { minlength: 8, autocomplete: "new-password" } : { autocomplete: "current-password" };
  main.className = "narrow";
  fill(
    main,
    card(
      isSetup ? "Make the first account" : "Log in",
      form(
        submit,
        field("Name", h("input", { name: "name", required: true, autofocus: true, autocomplete: "username" })),
        field(
          "Password",
          h("input", { name: "password", type: "password", required: true, ...password }),
          isSetup && "8 characters or more",
        ),
        h("button.primary", isSetup ? "Make the account" : "Log in"),
      ),
    ),
  );
}
