// A place to drop files and folders, or to choose them.

import { fill, h, plural } from "./dom.js";

export class DropZone {
  /** @type {File[]} What was dropped or chosen last. */
  files = [];
  #chosen = h("strong", { role: "status" });

  /** @param {string} hint Says which files will do. */
  constructor(hint) {
    const onchange = ({ target }) => this.#take([...target.files]);
    const picker = (text, attributes) =>
      h("label.button", text, h("input.unseen", { type: "file", onchange, ...attributes }));
    const over = (isOver) => (event) => {
      event.preventDefault();
      this.element.classList.toggle("over", isOver);
    };
    const ondrop = async (event) => {
      over(false)(event);
      const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const found = dropped.map((item) =>
        item.webkitGetAsEntry()?.isDirectory ? filesIn(item.webkitGetAsEntry()) : item.getAsFile(),
      );
      this.#take((await Promise.all(found)).flat());
    };
    this.element = h(
      "div.drop-zone",
      { ondragover: over(true), ondragleave: over(false), ondrop },
      this.#chosen,
      h(
        "div.row",
        picker("Choose files", { name: "files", multiple: true }),
        picker("Choose a folder", { name: "folder", webkitdirectory: true }),
      ),
      h("small", hint),
    );
    this.#take([]);
  }

  /** Forgets `files` once they are sent, unless others have been chosen meanwhile. */
  forget(files) {
    if (files !== this.files) return;
    for (const input of this.element.querySelectorAll("input")) input.value = "";
    this.#take([]);
  }

  #take(files) {
    this.files = files;
    const named = files.length === 1 ? h("bdi", files[0].name) : plural(files.length, "file");
    fill(this.#chosen, files.length > 0 ? named : "Drop files or a folder here");
  }
}

/** Lists a folder's files at any depth, each with its `path`. A browser gives its entries a few at a time. */
async function filesIn(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { path: entry.fullPath.slice(1) })];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (entries.length === 0) return files;
    files.push(...(await Promise.all(entries.map(filesIn))).flat());
  }
}
