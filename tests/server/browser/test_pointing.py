"""The mouse forgives, and a span has handles."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import expect_marks, long_text, press

pytestmark = pytest.mark.slow

TEXT = "They flew to New York City today"


def point(page, word, across=0.5, right=0, down=0):
    """A share of the way across a word, and so many pixels beyond its edges."""
    box = page.locator(".unit", has_text=word).bounding_box()
    return box["x"] + across * box["width"] + right, box["y"] + (box["height"] if down > 0 else 0) + (down or 9)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def test_a_drag_may_miss_its_words_by_half_a_line(editor, page):
    editor(TEXT)
    half = page.locator(".own").evaluate("own => parseFloat(getComputedStyle(own).lineHeight) / 2")
    for first, last in [({"across": 0, "right": -2}, {}), ({}, {"down": 2}), ({"down": -half}, {"down": half})]:
        drag(page, point(page, "New", **first), point(page, "City", **last))
        expect_marks(page, "New York City")
        press(page, "u")
        expect_marks(page)


def test_a_span_is_resized_by_its_edges_removed_by_its_button_and_not_shrunk_by_a_double_click(editor, page):
    editor(TEXT)
    drag(page, point(page, "York"), point(page, "City"))
    page.mouse.dblclick(*point(page, "City"))
    expect_marks(page, "York City")
    drag(page, point(page, "York", 0, -3), point(page, "New"))
    expect_marks(page, "New York City")
    drag(page, point(page, "City", 1, 3), point(page, "They"))
    expect_marks(page, "New")
    press(page, "u")
    expect_marks(page, "New York City")
    page.mouse.move(*point(page, "City"))
    page.mouse.click(*point(page, "City", 1, 17, -5))
    expect_marks(page)


def test_keep_for_later_keeps_every_page_and_a_finished_one_is_ticked_despite_an_overlap(editor, page):
    editor(long_text("Day", 3), kind="plain", overlap=1)
    pages = page.locator(".page-button")
    page.set_viewport_size({"width": 1280, "height": 1100})
    desk = page.locator(".desk > .card").bounding_box()
    assert 1050 < desk["y"] + desk["height"] <= 1100
    assert page.locator(".passage").bounding_box()["height"] > 650
    press(page, "1")
    pages.nth(2).click()
    expect(pages.nth(2)).to_have_attribute("aria-current", "page")
    press(page, "1")
    page.get_by_role("button", name="Keep for later").click()
    page.locator("tbody a").click()
    expect(page.locator(".page-button[data-state=kept]")).to_have_text(["1", "3"])
    expect_marks(page, "Day0")
    for done in (1, 2):
        page.wait_for_timeout(600)  # a save that comes sooner is taken for a slip
        press(page, "Enter")
        expect(page.locator(".page-button[data-state=done]")).to_have_count(done)
    expect_marks(page, "Day80")
    page.wait_for_timeout(600)
    press(page, "Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    page.get_by_role("link", name="Documents").click()
    expect(page.locator("tbody .badge")).to_have_text("done by you")


def test_the_keys_fold_away_after_the_first_items(editor, page):
    editor(*(f"Oslo on day {n}" for n in range(7)))
    for done in range(1, 6):
        expect(page.locator("#keys")).to_have_attribute("open", "")
        press(page, "1 Enter")
        expect(page.locator("#done")).to_have_text(f"{done} done")
    expect(page.locator("#keys")).not_to_have_attribute("open", "")
