import os
import signal
import zipfile

import pytest
from playwright.sync_api import expect

from alner import load_model, read
from benchmarks.services import Server
from tests.server.browser.actions import press, save
from tests.server.people import PASSWORD

pytestmark = pytest.mark.slow

SLOW = 180_000  # milliseconds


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
        page.get_by_role("button", name="Add", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text("Added 30 sentences", timeout=SLOW)
        page.get_by_role("link", name="Annotate", exact=True).click()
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
