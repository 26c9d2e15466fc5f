"""What a lead does with other people's answers."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, expect_marks, press, save

pytestmark = pytest.mark.slow


def test_a_double_click_settles_one_disagreement(editor, page, colleague):
    lead = editor("Bank of Oslo", "Port of Oslo", overlap=1)
    colleague = colleague.at(lead.project_id)
    for _ in range(2):
        lead.answer(lead.next())
        colleague.answer(colleague.next(), "Oslo")
    page.goto(page.url.removesuffix("/annotate") + "#agreement")
    for count in (1, 2):
        button(page.locator(".version", has_text="colleague").first, "This is right").hover()
        page.evaluate(
            "() => { window.asked = 0; const send = fetch; window.fetch = (...all) => (asked++, send(...all)); }"
        )
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.get_by_text("1 to settle")).to_be_visible()
    assert page.evaluate("asked") == 0


def test_back_and_enter_leave_a_settled_item_settled(editor, page, colleague):
    lead = editor("Bank of Oslo", overlap=1)
    colleague = colleague.at(lead.project_id)
    colleague.answer(colleague.next(), "Oslo")
    press(page, "1")
    save(page, 1)
    editor_url = page.url
    page.goto(editor_url.removesuffix("/annotate") + "#agreement")
    button(page.locator(".version", has_text="colleague"), "This is right").click()
    expect(page.get_by_text("0 to settle")).to_be_visible()
    page.goto(editor_url)
    button(page, "Correct earlier").click()
    expect_marks(page, "Oslo")
    expect(page.get_by_text("Saving settles this")).to_be_visible()
    press(page, "Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert (lead.get("/agreement")["unsettled"], lead.labels()) == (0, {"Bank of Oslo": [("Oslo", "X")]})


def test_show_on_a_comment_is_a_view_with_a_way_out(editor, page, colleague):
    lead = editor("In Oslo", overlap=1)
    colleague = colleague.at(lead.project_id)
    colleague.answer(colleague.next(), state="skip", comment="Is this a town?")
    page.goto(page.url.removesuffix("/annotate"))
    page.get_by_role("link", name="Show").click()
    expect(page.get_by_text("colleague skipped this: Is this a town?")).to_be_visible()
    press(page, "Enter")
    page.get_by_role("link", name="Close").click()
    page.get_by_role("link", name="Show").click()
    button(page, "Edit and settle").click()
    assert lead.get("/status")["labelled"]["sentences"] == 0
    press(page, "End 1 Enter")
    page.wait_for_url("**#progress")
    assert lead.labels() == {"In Oslo": [("Oslo", "X")]}
