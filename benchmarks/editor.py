"""How long the editor takes to draw a key's effect on a full page. It needs Chromium, and takes a few seconds."""

import json
import shutil
import statistics
import tempfile
from pathlib import Path

import httpx
from playwright.sync_api import sync_playwright

from alner.server.web.access import COOKIE
from benchmarks.common import arguments, run
from benchmarks.services import Server
from benchmarks.tables import row, table

_TEXT = " ".join(["Oslo had some rain and Rome had more sun ."] * 40)
_PRESSES = """(keys) => keys.map((key) => {
  const started = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  document.body.getBoundingClientRect();  // which waits for the styles and the layout
  return performance.now() - started;
})"""


def drawing() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        server = Server(Path(folder))
        try:
            token, project = _project_with_a_draft(server)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.context.add_cookies([{"name": COOKIE, "value": token, "url": server.url}])
            page.goto(f"{server.url}/projects/{project}/annotate")
            page.locator("mark").first.wait_for()
            sizes = [page.locator(selector).count() for selector in (".unit", "mark")]
            times = page.evaluate(_PRESSES, ["ArrowRight", "2"] * 20)
        finally:
            server.kill()
    table("words", "spans", "median (ms)", "longest (ms)")
    row(*sizes, f"{statistics.median(times):.0f}", f"{max(times):.0f}")


def _project_with_a_draft(server: Server) -> tuple[str, int]:
    """A login's token, and a project whose one page has a span on every fourth word."""
    with httpx.Client(base_url=f"{server.url}/api", timeout=120) as client:

        def post(path: str, **options: object) -> dict:
            return client.post(path, **options).raise_for_status().json()

        account = {"name": "lead", "password": "a long password"}
        post("/setup", json=account | {"token": server.next_line().partition("#")[2].strip()})
        token = post("/login", json=account)["token"]
        client.cookies.clear()
        client.headers["Authorization"] = f"Bearer {token}"
        project = post("/projects", json={"name": "Page", "kind": "plain", "types": ["X", "Y"]})["id"]
        post(f"/projects/{project}/uploads", files={"files": ("text.jsonl", json.dumps({"text": _TEXT}))})
        item = post(f"/projects/{project}/next")["next"]
        spans = [{"start": start, "end": end, "label": "X"} for start, end in item["tokens"][::4]]
        post(f"/projects/{project}/items/{item['number']}/answers", json={"spans": spans, "status": "draft"})
    return token, project


if __name__ == "__main__":
    run(arguments(__doc__), drawing)
