"""Nested spans in the editor."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import press, save
from tests.server.test_nesting import RECORD

pytestmark = pytest.mark.slow


def test_spans_are_marked_inside_and_around_others_and_every_level_is_drawn(editor, page):
    lead = editor("The Royal Bank of Oslo shut", nesting=True)
    page.get_by_text("Bank", exact=True).drag_to(page.get_by_text("Oslo", exact=True))
    page.get_by_text("Oslo", exact=True).dblclick()
    press(page, "Home ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 2")
    expect(page.locator("main mark mark mark")).to_have_text("Oslo")
    page.get_by_text("Oslo", exact=True).click()
    page.get_by_role("button", name="Second type").click()
    page.get_by_role("combobox", name="Type").fill("Y")
    press(page, "Enter")
    expect(page.locator("main mark")).to_have_text(["Royal Bank of Oslo", "Bank of Oslo", "Oslo", "Oslo"])
    save(page, 1)
    (spans,) = lead.labels().values()
    assert spans == [("Royal Bank of Oslo", "<b>Y</b>"), ("Bank of Oslo", "X"), ("Oslo", "<b>Y</b>"), ("Oslo", "X")]


def test_the_editor_lists_what_hangs_on_spans_while_those_are_there(editor, page):
    lead = editor("More text.", RECORD)
    number = lead.get("/search", text="Tom")["hits"][0]["item"]
    page.goto(f"{page.url}?item={number}&settle")
    listed = page.get_by_role("list", name="Attributes, links and relations").get_by_role("listitem")
    expect(listed).to_have_text(["Bank of Oslo: concept Q1", "Tom: Negated", "Bank of Oslo employs → Tom"])
    page.get_by_text("Tom", exact=True).first.click()
    press(page, "Delete")
    expect(listed).to_have_text(["Bank of Oslo: concept Q1"])
    press(page, "u")
    expect(listed).to_have_count(3)
