"""Real Chromium, against a real `alner serve`."""

import os
import shutil
import signal
import zipfile

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from alner import load_model, read
from benchmarks.services import Server
from tests.server.conftest import missing
from tests.server.people import PASSWORD, Person

SLOW = 180_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture
def page(browser):
    """No script may fail, and nothing may be asked of another host."""
    faults, page = [], browser.new_page()
    page.on("pageerror", faults.append)
    page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def editing(browser, tmp_path_factory):
    """A server without a worker, and its lead."""
    server = Server(tmp_path_factory.mktemp("site"), "--no-worker")
    with httpx.Client(base_url=server.url, timeout=60) as client:
        client.post(
            "/api/setup", json={"name": "lead", "password": PASSWORD, "token": server.next_line().split("#")[1].strip()}
        )
        yield server, Person(client, "lead")
    server.kill()


@pytest.fixture
def editor(editing, page, request):
    """Opens the editor on a new project with these texts, and gives its lead."""

    def start(*texts, kind="active", **settings):
        server, lead = editing
        body = {"name": request.node.name[:90], "kind": kind, "types": ["X", "<b>Y</b>"], "settings": settings}
        lead = lead.at(lead.post("/projects", body, status=201)["id"])
        lead.upload(list(texts))
        page.context.add_cookies(
            [{"name": "alner_login", "value": lead.headers["Authorization"][7:], "url": server.url}]
        )
        page.goto(f"{server.url}/projects/{lead.project_id}/annotate")
        page.locator(".unit").first.wait_for()
        return lead

    return start


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, done):
    press(page, "Enter")
    expect(page.locator("#done")).to_have_text(f"{done} done")


def test_from_raw_text_to_a_corpus_and_a_model_with_kills_on_the_way(page, tmp_path):
    server = Server(tmp_path / "site")
    try:
        page.goto(server.next_line().split()[-1])
        page.get_by_label("Name").fill("lead")
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Enter")
        page.get_by_label("Types").fill("Town")
        page.get_by_label("Name", exact=True).fill("Towns")
        page.get_by_label("Tagger").select_option("feature_crf")
        page.get_by_role("button", name="Make the project").click()
        (text := tmp_path / "notes.txt").write_text(" ".join(f"Oslo had rain on day {n}." for n in range(30)))
        page.locator("[name=files]").set_input_files(text)
        page.get_by_role("button", name="Add").click()
        expect(page.get_by_role("alert")).to_contain_text("Added 30 sentences", timeout=SLOW)
        page.get_by_role("link", name="Annotate").click()
        page.locator(".unit").first.wait_for()

        children = server.children()
        server.kill()
        press(page, "1 Enter")
        expect(page.get_by_role("alert")).to_contain_text("Not saved yet")
        server.start()
        expect(page.locator("#done")).to_have_text("1 done", timeout=SLOW)
        assert not any(map(is_running, children))
        os.kill(server.children()[0], signal.SIGKILL)
        for done in range(2, 7):
            press(page, "1")
            save(page, done)

        page.goto(page.url.removesuffix("/annotate"))
        expect(page.get_by_text("Up to date")).to_be_visible(timeout=SLOW)
        page.get_by_role("link", name="Results").click()
        for name in ("Export", "Download the model"):
            with page.expect_download(timeout=SLOW) as download:
                page.get_by_role("button", name=name, exact=True).click()
            download.value.save_as(tmp_path / download.value.suggested_filename)
    finally:
        server.kill()
    assert [sentence.spans for sentence in read(tmp_path / "Towns.jsonl")] == [((0, 4, "Town"),)] * 6
    zipfile.ZipFile(tmp_path / "Towns-model.zip").extractall(tmp_path / "model")
    assert load_model(tmp_path / "model").predict(["Oslo had rain."]) == [[(0, 4, "Town")]]


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:  # noqa: PTH123
            return file.read().split()[2] != "Z"
    except FileNotFoundError:
        return False


def test_by_keyboard_with_emoji_a_split_word_undo_and_a_correction(editor, page):
    text = "👍🏽 <script>x</script> cafe\u0301s in New York"
    lead = editor(text, guidelines="<img src=x onerror=alert(1)>")
    press(page, "End Shift+ArrowLeft 2 Home 1 u End ArrowLeft ArrowLeft ArrowLeft w")
    press(page, "Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 1 c")
    page.keyboard.type("u 1")
    press(page, "Enter")
    assert page.locator("main img, main script, main b").count() == 0
    save(page, 1)
    assert lead.labels() == {text: [("cafe\u0301", "X"), ("New York", "<b>Y</b>")]}
    assert lead.get("/status")["comments"][0]["comment"] == "u 1"
    press(page, "b")
    expect(page.locator("mark")).to_have_count(2)
    press(page, "ArrowDown Delete Enter")
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {text: [("New York", "<b>Y</b>")]}


def test_by_mouse_in_chinese(editor, page):
    lead = editor("我住在北京和Oslo。")
    units = page.locator(".unit")
    page.get_by_role("button", name="<b>Y</b>").click()
    units.nth(2).drag_to(units.nth(4))
    units.nth(3).drag_to(units.nth(4))
    page.locator(".type").first.click()
    units.nth(6).dblclick()
    units.nth(0).dblclick()
    page.get_by_role("button", name="Remove").click()
    save(page, 1)
    assert [*lead.labels().values()] == [[("北京", "<b>Y</b>"), ("Oslo", "X")]]


def test_right_to_left(editor, page):
    lead = editor("CNN زار مدينة القاهرة أمس")
    first, second = (page.locator(".unit").nth(place).bounding_box()["x"] for place in (1, 2))
    press(page, "ArrowLeft ArrowLeft Shift+ArrowLeft 1")
    save(page, 1)
    assert (first > second, [*lead.labels().values()]) == (True, [[("مدينة القاهرة", "X")]])


def test_joining_sentences_in_their_context(editor, page):
    lead = editor("They saw Help! The Film twice.")
    is_first = page.locator(".own").inner_text().startswith("They")
    assert page.locator(".context").all_inner_texts() == (
        ["", "The Film twice."] if is_first else ["They saw Help!", ""]
    )
    press(page, "j" if is_first else "J")
    expect(page.locator(".unit")).to_have_count(8)
    press(page, "Home ArrowRight ArrowRight Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 1")
    save(page, 1)
    assert [(record["spans"][0]["end"], "sentences" in record) for record in lead.exported()] == [(23, False)]


def test_time_away_does_not_count_and_an_unsent_answer_outlives_the_page(editor, page):
    page.clock.install()
    lead = editor("In Oslo")
    for step, milliseconds in (("Home", 10_000), ("End", 600_000)):
        press(page, step)
        page.clock.fast_forward(milliseconds)
    page.evaluate("dispatchEvent(new Event('blur'))")
    page.clock.fast_forward(20_000)
    page.evaluate("() => { window.fetch = () => Promise.reject(); }")  # until the page is loaded again
    press(page, "1 Enter")
    expect(page.get_by_role("alert")).to_contain_text("this browser keeps your answer")
    assert lead.get("/status")["labelled"]["sentences"] == 0
    page.reload()
    expect(page.get_by_text("Nothing is left")).to_be_visible()
    assert lead.labels() == {"In Oslo": [("Oslo", "X")]}
    assert 40 <= lead.get("/status")["people"][0]["seconds"] < 58


def test_settings_keep_what_is_typed_while_a_type_is_added(editor, page):
    lead = editor("In Oslo")
    page.goto(page.url.removesuffix("/annotate") + "#settings")
    page.get_by_label("Guidelines").fill("Towns only.")
    page.get_by_label("New type").fill("Z")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("button", name="Rename")).to_have_count(3)
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_role("button", name="Save").click()
    assert lead.get("")["settings"]["guidelines"] == "Towns only."


def test_a_disagreement_is_settled_side_by_side(editor, editing, page):
    server, admin = editing
    lead = editor("Bank of Oslo", overlap=1)
    admin.post("/users", {"name": "other", "password": PASSWORD, "is_admin": True}, status=201)
    other = Person(admin.client, "other").at(lead.project_id)
    other.answer(other.next(), "Oslo")
    press(page, "1")
    save(page, 1)
    page.goto(f"{server.url}/projects/{lead.project_id}#agreement")
    page.locator(".version", has_text="other").get_by_role("button").click()
    expect(page.get_by_text("0 to settle")).to_be_visible()
    assert lead.labels() == {"Bank of Oslo": [("Oslo", "X")]}
