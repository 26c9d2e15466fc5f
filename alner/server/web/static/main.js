import { api, get, me, post } from "./api.js";
import { dialog, field, fill, form, guarded, h, notice } from "./dom.js";
import { go, here } from "./paths.js";

const PAGES = [
  [/^\/(?:login|setup)$/, "./login.js"],
  [/^\/people$/, "./people.js"],
  [/^\/projects\/(\d+)$/, "./project/page.js"],
  [/^\/projects\/(\d+)\/annotate$/, "./annotate/page.js"],
  [/^\/projects\/(\d+)\/documents$/, "./documents.js"],
  [/^/, "./home.js"],
];

function changePassword() {
  async function submit(values) {
    me.csrf = (await api("PUT", "/me/password", values)).csrf;
    opened.close();
    notice("Your password is changed.");
  }
  const opened = dialog(
    "Change your password",
    form(
      submit,
      field(
        "Old password",
        h("input", { name: "old", type: "password", required: true, autocomplete: "current-password" }),
      ),
      field(
        "New password",
        h("input", { name: "new", type: "password", required: true, minlength: 8, autocomplete: "new-password" }),
      ),
      h("button.primary", "Change"),
    ),
  );
}

/** Ends whatever login the browser has by now, which may be another than this page's, or none. */
async function logOut() {
  try {
    me.csrf = (await get("/me")).csrf;
    await post("/logout");
  } catch (error) {
    if (error.status !== 401) throw error;
  }
  go("/login");
}

guarded(async () => {
  const [pattern, module] = PAGES.find(([pattern]) => pattern.test(here()));
  if (module !== "./login.js") Object.assign(me, await get("/me"));
  fill(
    document.querySelector("header"),
    h("a.brand", { href: "/" }, "alner"),
    me.name && [
      h("a", { href: "/" }, "Projects"),
      me.is_admin && h("a", { href: "/people" }, "People"),
      h("span.grows"),
      h("button.quiet.account", { onclick: changePassword, title: "Change your password" }, h("bdi", me.name)),
      h("button.quiet", { onclick: logOut }, "Log out"),
    ],
  );
  const id = here().match(pattern)[1];
  const project = id && (await get(`/projects/${id}`));
  if (project) document.title = `${project.name} · alner`;
  await (await import(module)).show(document.querySelector("main"), project);
})();
