"""Behind nginx, under a path prefix."""

import shutil
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.services import Server, free_port, wait_for
from tests.conftest import blocks_in, missing
from tests.server.browser.actions import button
from tests.server.people import PASSWORD

pytestmark = pytest.mark.slow

AROUND = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path t; proxy_temp_path t;
    fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


@pytest.fixture
def proxied(tmp_path):
    """The proxy's address, and the server behind it, as the guide sets them up."""
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        missing("nginx")
    server, port = Server(tmp_path / "data", "--no-worker", "--prefix", "/alner"), free_port()
    (location,) = blocks_in("docs/guides/server.md", "nginx")
    location = location.replace("http://127.0.0.1:8000", server.url.removesuffix("/alner"))
    (tmp_path / "nginx.conf").write_text(AROUND.format(port=port, location=location))
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(f"http://127.0.0.1:{port}/alner/health")
            yield f"http://127.0.0.1:{port}/alner", server
        finally:
            process.kill()
            server.kill()


def test_a_project_is_made_and_opened_without_leaving_the_prefix(proxied, page, file):
    address, server = proxied
    strays = []
    page.on("request", lambda request: request.url.startswith((address, "blob:")) or strays.append(request.url))
    page.goto(f"{address}/setup#{server.next_line().split('#')[1].strip()}")
    page.get_by_label("Name").fill("lead")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.locator("input[name=types]").fill("Town")
    page.locator("form:has(input[name=types]) input[name=name]").fill("p")
    page.keyboard.press("Enter")
    page.locator("input[name=files]").set_input_files(file("In Oslo."))
    button(page, "Add").click()
    expect(page.get_by_role("alert")).to_contain_text("Added 1 sentence")
    page.get_by_role("link", name="Annotate").click()
    page.locator(".unit").first.wait_for()
    button(page, "Log out").click()
    page.wait_for_url(f"{address}/login")
    page.goto(f"{address}/projects/1")
    assert (page.url, strays) == (f"{address}/login?next=/projects/1", [])

    login = {"json": {"name": "lead", "password": PASSWORD}, "headers": {"X-Forwarded-Proto": "https"}}
    cookie = httpx.post(f"{server.url.removesuffix('/alner')}/api/login", **login).headers["Set-Cookie"]
    assert "Path=/alner" in cookie and "Secure" in cookie
