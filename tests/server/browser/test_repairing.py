"""The tabs Search and Repair."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, open_tab

pytestmark = pytest.mark.slow


def test_hits_are_changed_after_a_preview_opened_and_undone(editor, page):
    lead = editor("In Rome", *({"text": f"<i>{n}</i> in Oslo", "spans": [[12, 16, "X"]]} for n in range(3)))
    open_tab(page, "search")
    page.get_by_label("Words").first.fill("oslo")
    page.keyboard.press("Enter")
    page.wait_for_url("**text=oslo*")
    page.get_by_role("link", name="Open").first.click()
    page.locator(".unit").first.wait_for()
    page.go_back()
    expect(page.get_by_role("heading", name="3 hits")).to_be_visible()

    button(page, "Tick all").click()
    lead.answer(lead.get(f"/items/{lead.get('/search')['hits'][0]['item']}"), "in")
    page.get_by_label("The new type").select_option("<b>Y</b>")
    button(page, "Change the type").click()
    expect(page.locator("dialog")).to_contain_text("2 spans will be changed, and 1 left out")
    button(page, "Make this change").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("2 spans changed")
    assert [hit["type"] for hit in lead.get("/search")["hits"]] == ["X", "<b>Y</b>", "<b>Y</b>"]

    open_tab(page, "repair")
    page.get_by_role("row").filter(has_text="2 spans").get_by_role("button", name="Undo").dblclick()
    expect(page.locator("main del")).to_contain_text("2 spans")
    assert lead.get("/status")["spans"]["X"] == 3


def test_a_refused_change_brings_a_stale_tab_up_to_date(editor, page):
    lead = editor("In Rome")
    open_tab(page, "repair")
    button(page, "Remove the type").click()
    expect(page.locator("dialog")).to_be_visible()
    lead.post("/changes/remove-type", {"name": "X"})
    button(page, "Make this change").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no type 'X'")
    expect(page.get_by_text("removed the type X")).to_be_visible()


def test_a_name_is_marked_with_its_own_edges_and_its_other_spellings_are_offered(editor, page):
    lead = editor("In Rome", *({"text": text, "spans": []} for text in ("We write C++ here.", "Take vitamin C.")))
    page.goto(page.url.replace("/annotate", "#search?find=unmarked&text=C%2B%2B"))
    button(page, "Tick all").click()
    button(page, "Mark as").click()
    button(page, "Make this change").click()
    expect(page.get_by_role("alert")).to_contain_text("1 span changed")
    assert lead.labels() == {"We write C++ here.": [("C++", "X")], "Take vitamin C.": []}
    page.get_by_role("link", name="C", exact=True).click()
    expect(page.locator(".hit .marked")).to_have_text(["Take vitamin C."])
