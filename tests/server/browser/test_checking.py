"""A project with a worker, from its set-up to its review, in both themes."""

import time

import pytest
from playwright.sync_api import expect

from alner.corpus.demo import demo_corpus
from tests.conftest import ROOT
from tests.server.browser.actions import agree, button, expect_marks, open_tab, press, visit
from tests.server.people import PASSWORD, Person

pytestmark = pytest.mark.slow

SLOW = 120_000  # milliseconds
TABS = (
    "text",
    "hints",
    "links",
    "progress",
    "review",
    "agreement",
    "errors",
    "search",
    "repair",
    "results",
    "settings",
)


def until(is_so):
    deadline = time.monotonic() + SLOW / 1000
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.3)


def test_from_no_project_to_suggestions_in_ten_clicks_and_back_to_none(working, page, tmp_path):
    server, lead = working
    for day in range(3):
        (tmp_path / f"{day}.txt").write_text(" ".join(f"Oslo had rain on day {day}{n}." for n in range(9)))
    visit(page, server, lead, "/")
    page.get_by_label("Name", exact=True).fill("Rain")
    page.get_by_label("Types").fill("Town")
    page.get_by_label("Tagger").select_option("feature_crf")  # so that nothing is downloaded
    button(page, "Make the project").click()  # the second click, after one in the form
    expect(page.locator(".next-step")).to_contain_text("add the text")
    with page.expect_file_chooser() as chooser:
        page.get_by_text("Choose a folder").click()
    chooser.value.set_files(tmp_path)
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("link", name="add it first").click()
    page.locator("[name=pasted]").click()
    page.keyboard.type("Oslo")
    button(page, "Add the terms").click()
    agree(page)
    expect(page.get_by_role("alert")).to_contain_text("Added")
    page.get_by_role("link", name="Annotate", exact=True).click()  # the ninth
    expect(page.locator("mark.suggested")).to_have_text("Oslo", timeout=SLOW)

    lead = lead.at(int(page.url.split("/")[-2]))
    lead.send("DELETE", f"/hints/{lead.get('/hints')['hints'][0]['number']}", status=204)
    until(lambda: not lead.next()["suggested"])
    lead.answer(lead.next())
    open_tab(page, "progress")
    expect(page.locator(".next-step")).to_have_count(0)


def test_files_are_dropped(editor, page):
    lead = editor("In Oslo")
    open_tab(page, "text")
    dropped = page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            for (const name of ["Rome", "Bonn"]) transfer.items.add(new File([`In ${name}`], `${name}.txt`));
            return transfer;
        }"""
    )
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.locator(".drop-zone")).to_contain_text("2 files")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Added 2 sentences")
    assert lead.get("")["sentences"] == 3


@pytest.fixture(scope="module")
def labelled(working):
    """A project in which two leads have labelled, one of them carelessly, and whose labels are ranked."""
    server, lead = working
    lead.post("/users", {"name": "second", "password": PASSWORD, "is_admin": True}, status=201)
    corpus = demo_corpus(400)
    settings = {"tagger": "feature_crf", "overlap": 0.2, "audit_size": 40, "batch_size": 20}
    body = {"name": "Field notes", "kind": "active", "types": list(corpus.types), "settings": settings}
    lead = lead.at(lead.post("/projects", body, status=201)["id"])
    second = Person(lead.client, "second").at(lead.project_id)
    lead.upload([sentence.text for sentence in corpus])
    gold = {sentence.text: [span._asdict() for span in sentence.spans] for sentence in corpus}
    for number in range(170):
        person = (lead, second)[number % 2]
        item = person.next()
        spans = gold.get(item["text"], [])[number % 10 == 1 :]
        person.post(f"/items/{item['number']}/answers", {"status": "done", "spans": spans, "seconds": 6})
    lead.post("/review", status=202)
    until(lambda: len(lead.get("/review")["flags"]) > 2 and lead.get("/errors")["errors"])
    return server, lead, second


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_page_passes_the_checks_for_accessibility(labelled, page, theme):
    server, lead, _ = labelled
    axe, findings = (ROOT / "node_modules" / "axe-core" / "axe.min.js").read_text(), {}

    def check(name):
        page.evaluate(axe)
        page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
        found = page.evaluate("axe.run({runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa']})")["violations"]
        findings.update({f"{name}: {each['id']}": each["nodes"][0]["html"] for each in found})

    page.emulate_media(color_scheme=theme)
    base = f"/projects/{lead.project_id}"
    for path, shown in {"/login": "form", "/": "tbody", "/people": "tbody", f"{base}/annotate": ".unit"}.items():
        visit(page, server, lead, path)
        page.locator(shown).first.wait_for()
        check(path)
    for tab in TABS:
        open_tab(page, tab)
        check(tab)
    button(page, "Copy").click()
    check("a dialog")
    assert findings == {}


def test_two_reviewers_get_different_flags_and_a_decision_is_taken_back_after_a_reload(labelled, page):
    server, lead, second = labelled
    visit(page, server, lead, f"/projects/{lead.project_id}#review")
    sentence = page.locator(".version .marked").first
    text = sentence.text_content()
    assert second.post("/review/next")["flags"][0]["number"] != lead.post("/review/next")["flags"][0]["number"]
    expect(page.locator("mark.differs").first).to_be_visible()
    before = lead.labels()
    page.evaluate(
        "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'm', code: 'Semicolon', bubbles: true}))"
    )
    expect(sentence).not_to_have_text(text)
    assert lead.labels() != before
    page.reload()
    sentence.wait_for()
    press(page, "b")
    expect(sentence).to_have_text(text)
    assert lead.labels() == before


def test_a_hit_an_error_and_a_change_open_their_item_and_lead_back(labelled, page):
    server, lead, _ = labelled
    (hit, *_), base = lead.get("/search")["hits"], f"/projects/{lead.project_id}"
    change = {"action": "remove", "hits": [{key: hit[key] for key in ("item", "answer", "start", "end", "type_id")}]}
    lead.post("/changes/relabel", change)
    until(lambda: lead.get("/errors")["errors"])
    for tab, link in {"search?text=the&find=items": "Open", "errors": "Open", "repair": f"item {hit['item']}"}.items():
        visit(page, server, lead, f"{base}#{tab}")
        page.reload()
        page.locator("main nav").first.wait_for()
        page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
        page.get_by_role("link", name=link, exact=True).first.click()
        page.locator(".unit").first.wait_for()
        page.locator("main .primary").click()
        page.wait_for_url(f"{server.url}{base}#{tab}")


def test_a_red_notice_goes_with_the_next_step(editor, page):
    editor("In Oslo")
    press(page, "j")
    expect(page.get_by_role("alert")).to_contain_text("no sentence there")
    press(page, "End 1")
    expect_marks(page, "Oslo")
    expect(page.get_by_role("alert")).to_have_count(0)
