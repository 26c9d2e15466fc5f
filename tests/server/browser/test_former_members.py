"""The card People of the backup."""

import pytest
from playwright.sync_api import expect

from tests.server.browser.actions import agree, button

pytestmark = pytest.mark.slow


def test_a_lead_says_who_is_the_same_person_and_keeps_what_was_typed(editor, editing, page, colleague):
    server, admin = editing
    own = editor("In Oslo")
    own.answer(own.next(), "Oslo")
    own.send("PATCH", "", {"roles": {"colleague": "reviewer"}}, status=204)
    back = admin.at(admin.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="back")["id"])
    page.goto(f"{server.url}/projects/{back.project_id}#settings")
    page.get_by_role("row", name="colleague").get_by_role("button", name="Same person").click()
    expect(page.get_by_label("colleague", exact=True)).to_be_checked()
    page.get_by_label("Guidelines").fill("Towns only.")
    button(page, "Somebody else").click()
    agree(page)
    expect(page.get_by_text("People of the backup")).to_be_hidden()
    expect(page.get_by_label("Guidelines")).to_have_value("Towns only.")
    assert back.get("")["roles"] == {"colleague": "reviewer"}
    assert [person["user"] for person in back.get("/status")["people"]] == ["lead (former)"]
