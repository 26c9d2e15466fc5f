"""The lead's pages, and the frame around every page."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, open_tab, press
from tests.server.people import PASSWORD

pytestmark = pytest.mark.slow


def test_repeated_text_is_a_question_first(editor, page):
    lead = editor("In Oslo")
    open_tab(page, "text")
    page.locator("[name=files]").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"In Oslo"})
    for answer, said, sentences in [("Cancel", "Nothing was added.", 1), ("Add all", "Added 1 sentence in", 2)]:
        page.get_by_role("button", name="Add", exact=True).click()
        button(page, answer).click()
        expect(page.get_by_role("alert")).to_contain_text(said)
        assert lead.get("")["sentences"] == sentences


def test_a_page_says_when_it_has_stopped_updating(editor, page):
    editor("In Oslo")
    page.clock.install()
    open_tab(page, "progress")
    expect(page.get_by_text("None yet")).to_be_visible()
    page.route("**/status", lambda route: route.abort())
    page.clock.run_for(5000)
    expect(page.get_by_text("has not been updated since")).to_contain_text("The server cannot be reached.")
    page.unroute("**/status")
    page.clock.run_for(5000)
    expect(page.get_by_text("has not been updated since")).to_have_count(0)


def log_in(page, server, name):
    page.goto(f"{server.url}/login")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")
    page.get_by_role("heading", name="Projects").wait_for()


def test_a_second_tab_works_on_after_a_new_login_and_logs_out_without_an_error(editing, browser):
    server, lead = editing
    lead.post("/users", {"name": "राहुल", "password": PASSWORD, "is_admin": True}, status=201)
    with browser.new_context() as context:
        first, second, third = (context.new_page() for _ in range(3))
        for page in (first, second, third):
            log_in(page, server, "राहुल")
        first.get_by_role("link", name="People").click()
        first.get_by_role("heading", name="People").wait_for()
        log_in(third, server, "राहुल")
        first.get_by_role("row", name="राहुल").get_by_role("button", name="Set password").click()
        first.locator("dialog").get_by_label("Password").fill(PASSWORD)
        press(first, "Enter")
        expect(first.get_by_role("alert")).to_contain_text("राहुल has a new password.")
        for page in (second, third):
            button(page, "Log out").click()
            expect(page.get_by_role("heading", name="Log in")).to_be_visible()
        assert context.cookies() == []


@pytest.mark.parametrize("page", [{"viewport": {"width": 320, "height": 640}}], indirect=True, ids=["phone"])
def test_no_page_runs_off_the_side_of_a_phone(editor, page):
    editor("In Oslo")
    widths = {"editor": page.evaluate("document.documentElement.scrollWidth")}
    for tab in (
        "progress",
        "search",
        "review",
        "agreement",
        "errors",
        "repair",
        "text",
        "hints",
        "settings",
        "results",
    ):
        open_tab(page, tab)
        widths[tab] = page.evaluate("document.documentElement.scrollWidth")
    for name in ("Projects", "People"):
        page.get_by_role("link", name=name, exact=True).click()
        page.get_by_role("heading", name=name, exact=True).wait_for()
        widths[name] = page.evaluate("document.documentElement.scrollWidth")
    assert widths == dict.fromkeys(widths, 320)
