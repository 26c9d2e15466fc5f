"""Saving, skipping and going back, also twice, late, or at the same time as somebody else."""

import re

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from alner.server.store.site import Site
from alner.server.store.tables import Item
from tests.server.browser.actions import button, expect_marks, long_text, press, save, wait

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("how", ["Save", "Skip", "Enter"])
def test_a_second_click_or_enter_does_not_answer_the_next_item(editor, page, how):
    page.add_init_script("performance.now = () => 0")  # the second comes at once, however slow the machine
    editor("In Oslo", "In Rome", "In Bern")
    first = page.locator(".own").inner_text()
    for count in (1, 2):
        if how == "Enter":
            press(page, "Enter")
        else:
            button(page, how).hover()
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
        expect(page.locator(".own")).not_to_have_text(first)
        wait(page)
    press(page, "b")
    expect(page.locator(".own")).to_have_text(first)


def test_a_hung_save_shows_at_once(editor, page):
    editor("In Oslo")
    page.evaluate("() => { window.fetch = () => new Promise(() => {}); }")
    press(page, "Enter")
    assert page.get_by_role("status").text_content() == "Saving…"


def test_pages_follow_each_other_and_their_buttons_keep_unsaved_labels(editor, page):
    lead = editor("First.", "Second.", long_text("C", 3), kind="plain")
    page.get_by_role("link", name="Documents").click()
    page.locator("tbody a").nth(2).click()
    first_word = page.locator(".unit").first
    expect(first_word).to_have_text("C0")
    save(page, 1)
    expect(first_word).to_have_text("C40")
    press(page, "1")
    page.locator(".page-button").nth(2).click()
    expect(first_word).to_have_text("C80")
    press(page, "1")
    save(page, 2)
    expect_marks(page, "C40")
    press(page, "End")
    save(page, 3)
    assert [*lead.labels().values()] == [[("C40", "X"), ("C80", "X")]]


def test_a_break_at_the_edge_of_a_page_is_mended(editor, page):
    lead = editor(long_text("A", 2), kind="plain")
    press(page, "End j")
    expect(page.locator(".unit")).to_have_count(800)
    save(page, 1)
    assert len(lead.exported()[0]["sentences"]) == 79


def test_skip_asks_first_and_back_restores_the_labels(editor, page):
    lead = editor("In Oslo", kind="plain")
    press(page, "End 1 x")
    expect(page.locator("dialog")).to_contain_text("although you have marked it")
    press(page, "Escape")
    expect_marks(page, "Oslo")
    press(page, "x Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.get("/status")["labelled"]["sentences"] == 0
    page.get_by_role("link", name="Documents").click()
    expect(page.locator("tbody")).to_contain_text("1 page skipped")
    page.locator("tbody a").click()
    expect_marks(page, "Oslo")
    button(page, "Return").click()
    button(page, "Correct earlier").click()
    expect_marks(page, "Oslo")
    press(page, "Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {"In Oslo": [("Oslo", "X")]}


def test_an_answer_from_another_tab_is_a_conflict_that_outlives_a_reload(editor, page):
    lead = editor("Bank of Oslo")
    lead.answer(lead.next(), "Oslo")
    press(page, "1 Enter")
    expect_marks(page, "Oslo", "Bank")
    page.reload()
    expect_marks(page, "Oslo", "Bank")
    expect(page.locator(".callout")).to_have_text(re.compile(r"perhaps in another tab\.$"))
    assert lead.labels() == {"Bank of Oslo": [("Oslo", "X")]}
    button(page.locator(".version", has_text="unsaved"), "Go on").click()
    press(page, "End 2 Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {"Bank of Oslo": [("Bank", "X"), ("Oslo", "<b>Y</b>")]}


def test_a_join_with_what_a_colleague_saves_meanwhile_keeps_both_their_labels(editor, page, colleague):
    lead = editor("Oslo had rain. Rome had sun.")
    mine = page.locator(".unit").first.inner_text()
    press(page, "1 " + ("j" if mine == "Oslo" else "J"))
    expect(page.locator(".unit")).to_have_count(8)
    colleague = colleague.at(lead.project_id)
    colleague.answer(colleague.next(), "Rome" if mine == "Oslo" else "Oslo")
    press(page, "Enter")
    button(page.locator(".version", has_text="unsaved"), "Go on").click()
    save(page, 1)
    assert lead.labels() == {"Oslo had rain. Rome had sun.": [("Oslo", "X"), ("Rome", "X")]}


def test_the_type_that_was_pressed_is_saved_although_the_names_were_swapped(editor, page):
    lead = editor("Oslo")
    press(page, "1")
    for old, new in (("X", "Z"), ("<b>Y</b>", "X"), ("Z", "<b>Y</b>")):
        lead.post("/types", {"name": new, "former": old}, status=204)
    save(page, 1)
    assert lead.labels() == {"Oslo": [("Oslo", "<b>Y</b>")]}


def test_a_kept_suggestion_comes_back_as_a_suggestion(editor, editing, page):
    lead = editor("Oslo and Rome")
    site = Site(editing[0].data).open()
    with site.writing() as db:
        db.execute(update(Item).where(Item.project_id == lead.project_id).values(suggested=[[0, 4, 0]]))
    site.close()
    page.reload()
    expect_marks(page, "Oslo")
    press(page, "End 1")
    save(page, 1)
    press(page, "b")
    expect_marks(page, "Oslo", "Rome")
    expect(page.locator("mark.suggested")).to_have_text(["Oslo"])
