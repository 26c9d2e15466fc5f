"""The tab Hints."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, open_tab

pytestmark = pytest.mark.slow


def test_a_pasted_list_is_added_mapped_and_removed_and_a_stale_tab_follows(editor, page):
    lead = editor("In Oslo")
    page.clock.install()
    open_tab(page, "hints")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    page.get_by_label("Terms", exact=False).first.fill("Oslo\tTown\nRome\tX")
    button(page, "Add the terms").click()
    expect(page.get_by_role("alert")).to_contain_text("'Town' on 1 of its terms")
    page.get_by_text("More options").click()
    page.get_by_label("Name of the pasted list").fill("<i>towns</i>")
    page.get_by_label("Add the list's types").check()
    button(page, "Add the terms").dblclick()
    expect(page.get_by_role("heading", name="<i>towns</i>")).to_be_visible()
    expect(page.locator("select[name=type] option")).to_have_text(["As the list says", "X", "<b>Y</b>", "Town"])
    page.get_by_label("Make it predict without any hint").check()
    expect(page.get_by_text("It holds no hint")).to_be_visible()

    page.get_by_text("What its types stand for").click()
    page.locator("[name=own0]").select_option("<b>Y</b>")
    button(page, "Save the types").click()
    expect(page.get_by_role("alert")).to_contain_text("Saved")
    (hint,) = lead.get("/hints")["hints"]
    assert hint["types"] == {"Town": "<b>Y</b>", "X": "X"}

    lead.send("DELETE", f"/hints/{hint['number']}", status=204)
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("alert")).to_contain_text("Somebody may have removed")
    expect(page.get_by_role("heading", name="No hints yet")).to_be_visible()
