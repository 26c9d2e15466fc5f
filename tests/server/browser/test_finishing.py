"""A collection is finished in the browser, with a real worker."""

import time
import zipfile

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.services import Server
from tests.server.browser.actions import open_tab
from tests.server.people import PASSWORD, Person
from tests.server.test_finishing import GOLD, RECORDS, SPANS, finishing

pytestmark = pytest.mark.slow

SLOW = 180_000  # milliseconds


def test_from_a_goal_to_a_redaction_and_its_certificate(page, tmp_path):
    server = Server(tmp_path / "site")
    try:
        client = httpx.Client(base_url=server.url, timeout=60)
        token = server.next_line().split("#")[1].strip()
        client.post("/api/setup", json={"name": "lead", "password": PASSWORD, "token": token})
        lead = Person(client, "lead")
        body = {"name": "Notes", "kind": "active", "types": GOLD.types, "settings": {"tagger": "feature_crf"}}
        lead = lead.at(lead.post("/projects", body, status=201)["id"])
        lead.upload(RECORDS)
        cookie = {"name": "alner_login", "value": lead.headers["Authorization"][7:], "url": server.url}
        page.context.add_cookies([cookie])
        page.goto(f"{server.url}/projects/{lead.project_id}")
        page.get_by_role("button", name="Set a goal").click()
        page.get_by_label("Recall").fill("0.8")
        page.get_by_label("An entity is found").select_option("masked")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("a masked recall of 0.8")).to_be_visible()
        expect(page.get_by_role("row", name="0.99")).to_contain_text("minutes", timeout=SLOW)

        deadline = time.monotonic() + SLOW / 1000
        while finishing(lead)["stage"] != "certified" and time.monotonic() < deadline:
            lead.answer_from(SPANS, 10)
            time.sleep(0.5)
        open_tab(page, "progress")
        for name in ("Redacted text", "Certificate"):
            with page.expect_download(timeout=SLOW) as download:
                page.get_by_role("button", name=name, exact=True).click()
            download.value.save_as(tmp_path / download.value.suggested_filename)

        lead.upload(["An otter near Dartmoor."])
        expect(page.get_by_role("status").filter(has_text="void")).to_be_visible(timeout=SLOW)
        expect(page.get_by_role("button", name="Certificate", exact=True)).to_be_hidden()
    finally:
        server.kill()
    assert len(zipfile.ZipFile(tmp_path / "Notes.zip").namelist()) == len(RECORDS)
    page = page.context.browser.new_page()
    page.set_content((tmp_path / "Notes-certificate.html").read_text())
    expect(page.locator(".claim")).to_contain_text("the masked recall is at least 0.")
