"""The tab Hints."""

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.services import Server
from tests.hints.chat_server import entities, error
from tests.server.browser.actions import agree, button, open_tab
from tests.server.people import PASSWORD, Person

pytestmark = pytest.mark.slow


def test_a_pasted_list_is_added_mapped_and_removed_and_a_stale_tab_follows(editor, page):
    lead = editor("In Oslo")
    page.clock.install()
    open_tab(page, "hints")
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 1"))
    page.locator("[name=pasted]").fill("Oslo\tTown\nRome\tX")
    button(page, "Add the terms").click()
    expect(page.locator("dialog td")).to_have_text(["Oslo", "Town", "Rome", "X"])
    expect(page.locator("dialog")).to_contain_text("1 of them match, 1 time, in 1 sentence")
    assert lead.get("/hints")["hints"] == []
    agree(page)
    expect(page.get_by_role("alert")).to_contain_text("'Town' on 1 of its terms")
    page.get_by_text("More options").click()
    page.get_by_label("Name of the pasted list").fill("<i>towns</i>")
    page.get_by_label("Add the list's types").check()
    button(page, "Add the terms").dblclick()
    agree(page)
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
    agree(page)
    expect(page.get_by_role("alert")).to_contain_text("Somebody may have removed")
    expect(page.get_by_role("heading", name="No hints yet")).to_be_visible()


def test_a_second_list_of_the_same_name_is_kept_unless_it_is_to_replace_the_first(editor, page):
    editor("In Oslo")
    open_tab(page, "hints")
    for name, said in (("Oslo", "Added a.txt."), ("Rome", "Added as a (2).txt"), ("Bonn", "Replaced a.txt.")):
        page.get_by_label("Or a file").set_input_files({"name": "a.txt", "mimeType": "", "buffer": name.encode()})
        page.locator("select[name=type]").select_option("X")
        page.get_by_label("Replace a hint of the same name").first.set_checked(name == "Bonn")
        button(page, "Add the terms").click()
        agree(page)
        expect(page.get_by_role("alert")).to_contain_text(said)
    expect(page.locator("h2 bdi")).to_have_text(["a (2).txt", "a.txt"])


@pytest.fixture
def with_llm(tmp_path, chat):
    """A server with a worker and a language model, and its lead."""
    server = Server(tmp_path, "--llm-url", chat.url, "--llm-model", "m")
    with httpx.Client(base_url=server.url, timeout=60) as client:
        token = server.next_line().split("#")[1].strip()
        client.post("/api/setup", json={"name": "lead", "password": PASSWORD, "token": token})
        yield server, Person(client, "lead")
    server.kill()


def test_a_language_models_card_quotes_the_server_and_tries_it_again(with_llm, page, chat):
    server, lead = with_llm
    chat.reply = lambda _: error(429, "<b>No credit</b>", code="insufficient_quota")
    body = {"name": "p", "kind": "active", "types": ["X"], "settings": {"tagger": "feature_crf", "audit_size": 0}}
    lead = lead.at(lead.post("/projects", body, status=201)["id"])
    lead.upload(["We saw Oslo.", "Oslo is cold."])
    lead.post("/hints/language-model", {"host": chat.host}, 201)
    page.context.add_cookies([{"name": "alner_login", "value": lead.headers["Authorization"][7:], "url": server.url}])
    page.goto(f"{server.url}/projects/{lead.project_id}/annotate")
    open_tab(page, "hints")
    expect(page.get_by_text("“<b>No credit</b>”")).to_be_visible(timeout=120_000)
    expect(page.get_by_text("2 of at most 2,000 sentences")).to_be_visible()
    chat.reply = lambda _: entities(("Oslo", "X"))
    button(page, "Try again").click()
    expect(page.get_by_text("It marks 2 spans")).to_be_visible(timeout=120_000)
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)
