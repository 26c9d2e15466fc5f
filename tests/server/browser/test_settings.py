import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import button, open_tab

pytestmark = pytest.mark.slow


def test_one_save_keeps_all_that_was_typed_even_across_tabs(editor, page, colleague):
    lead = editor("In Oslo")
    open_tab(page, "settings")
    page.get_by_label("Guidelines").fill("Towns only.")
    page.get_by_label("Type 1").fill("Town")
    page.get_by_label("New types").fill("Z, W")
    page.get_by_label("colleague").check()
    page.get_by_role("link", name="Results").click()
    page.get_by_role("button", name="Export", exact=True).wait_for()
    page.get_by_role("link", name="Settings").click()
    button(page, "Save").dblclick()
    expect(page.get_by_role("alert")).to_contain_text("Saved.")
    now = lead.get("")
    assert (now["settings"]["guidelines"], now["members"]) == ("Towns only.", ["colleague"])
    assert now["types"] == ["Town", "<b>Y</b>", "Z", "W"]
    expect(page.get_by_label("Type 4")).to_have_value("W")


def test_a_stale_form_saves_only_its_changes_and_asks_before_it_overwrites(editor, page, colleague):
    lead = editor("In Oslo")
    other = colleague.at(lead.project_id)
    open_tab(page, "settings")
    page.get_by_label("Batch size").fill("30")
    other.send("PATCH", "", {"settings": {"guidelines": "Theirs"}, "assign": ["colleague"]}, status=204)
    button(page, "Save").click()
    expect(page.get_by_label("Guidelines")).to_have_value("Theirs")
    assert (lead.get("")["settings"]["batch_size"], lead.get("")["members"]) == (30, ["colleague"])

    page.get_by_label("Guidelines").fill("Mine")
    other.send("PATCH", "", {"settings": {"guidelines": "Their second"}}, status=204)
    button(page, "Save").click()
    expect(page.locator("dialog td")).to_have_text(["Guidelines", "Their second", "Mine"])
    assert lead.get("")["settings"]["guidelines"] == "Their second"
    button(page, "Replace theirs").click()
    expect(page.get_by_role("alert")).to_contain_text("Saved.")
    assert lead.get("")["settings"]["guidelines"] == "Mine"


def test_an_upload_that_ends_leaves_the_settings_alone(editor, page):
    editor("In Oslo")
    open_tab(page, "text")
    held = []
    page.route("**/uploads?*", lambda route: held.append(route))
    page.locator("[name=files]").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"In Rome."})
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Guidelines").fill("Half a sen")
    held[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("Added 1 sentence in 1 document.")
    expect(page.get_by_label("Guidelines")).to_have_value("Half a sen")
    expect(page.get_by_label("Guidelines")).to_be_focused()
