"""The card Models for production."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import agree, open_tab

pytestmark = pytest.mark.slow


def test_a_fit_is_asked_for_and_stopped_and_a_redrawing_keeps_the_focus_and_a_running_download(editor, page):
    lead = editor("In Oslo")
    open_tab(page, "results")
    fast = page.get_by_role("region", name="Fast", exact=True)
    fast.get_by_role("button", name="Train").click()
    expect(page.get_by_text("Nothing is labelled yet, so")).to_be_visible()
    lead.answer(lead.next(), "Oslo")

    def with_a_model(route):
        reply = route.fetch().json()
        figures = {"tokens_per_second": 1, "megabytes": 1, "labels": {"sentences": 1}, "time": 1}
        version = {"version": 7, "kind": "default", "tagger": "feature_crf", "clock": 3, "forms": ["wheel"]}
        reply["versions"] = [
            version | figures | {"is_current": False, "why_outdated": ["It had <b>another</b> tagger."]}
        ]
        route.fulfill(json=reply)

    downloads = []
    page.route("**/final-models", with_a_model)
    page.route("**/final-models/versions/7?*", lambda route: downloads.append(route))
    fast.get_by_role("button", name="Train").press("Enter")
    expect(fast.get_by_role("button", name="Stop")).to_be_focused()
    expect(fast).to_contain_text("Waiting for a worker")
    expect(page.get_by_text("Nothing is labelled yet, so")).to_be_hidden()

    row = page.get_by_role("row").filter(has_text="feature_crf")
    expect(row).to_contain_text("OutdatedIt had <b>another</b> tagger.")
    wheel = row.get_by_role("button", name="Python wheel")
    wheel.dblclick()
    fast.get_by_role("button", name="Stop").click()
    expect(fast.get_by_role("button", name="Train")).to_be_visible()
    expect(wheel).to_be_disabled()
    (waiting,) = downloads
    waiting.continue_()
    expect(page.get_by_role("alert")).to_contain_text("has no version 7")
    expect(wheel).to_be_enabled()
    with page.expect_request(lambda request: request.method == "DELETE" and request.url.endswith("/versions/7")):
        row.get_by_role("button", name="Delete").click()
        agree(page)
