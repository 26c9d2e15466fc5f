import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.services import Server
from tests.conftest import missing
from tests.server.people import PASSWORD, Person


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def page(browser, request):
    """No script may fail or open the browser's dialogs, or ask another host. A parameter gives the page's options."""
    faults = []
    page = browser.new_page(**getattr(request, "param", {}))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    page.on(
        "dialog", lambda dialog: dialog.accept() if dialog.type == "beforeunload" else faults.append(dialog.message)
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="package")
def editing(browser, tmp_path_factory):
    """A server without a worker, and its lead."""
    server = Server(tmp_path_factory.mktemp("site"), "--no-worker")
    with httpx.Client(base_url=server.url, timeout=60) as client:
        client.post(
            "/api/setup", json={"name": "lead", "password": PASSWORD, "token": server.next_line().split("#")[1].strip()}
        )
        yield server, Person(client, "lead")
    server.kill()


@pytest.fixture
def editor(editing, page, request):
    """Opens the editor on a new project with these texts, and gives its lead."""

    def start(*texts, kind="active", **settings):
        server, lead = editing
        body = {"name": request.node.name[:90], "kind": kind, "types": ["X", "<b>Y</b>"], "settings": settings}
        lead = lead.at(lead.post("/projects", body, status=201)["id"])
        lead.upload(list(texts))
        page.context.add_cookies(
            [{"name": "alner_login", "value": lead.headers["Authorization"][7:], "url": server.url}]
        )
        page.goto(f"{server.url}/projects/{lead.project_id}/annotate")
        page.locator(".unit").first.wait_for()
        return lead

    return start


@pytest.fixture(scope="package")
def colleague(editing):
    """A second lead, at the API."""
    _, lead = editing
    lead.post("/users", {"name": "colleague", "password": PASSWORD, "is_admin": True}, status=201)
    return Person(lead.client, "colleague")


@pytest.fixture(scope="package")
def working(browser, tmp_path_factory):
    """A server with a worker, and its lead."""
    server = Server(tmp_path_factory.mktemp("working"))
    with httpx.Client(base_url=server.url, timeout=60) as client:
        token = server.next_line().split("#")[1].strip()
        client.post("/api/setup", json={"name": "lead", "password": PASSWORD, "token": token})
        yield server, Person(client, "lead")
    server.kill()
