"""The server under Windows' rules for open files, with large hints, and with a project's abbreviations."""

from alner import load_model
from tests.server.conftest import sqlite_only
from tests.test_windows import windows  # noqa: F401


@sqlite_only
def test_a_project_grows_retrains_and_is_restored_by_windows_rules(start, gold, work, lead, windows):  # noqa: F811
    own, a, _ = start(size=40)
    a.answer_from(gold, 5)
    work()
    own.upload(["More text."])
    own.send("PATCH", "", {"settings": {"strategy": "random"}}, 204)
    work()
    assert own.get("/status")["worker"]["error"] == ""
    lead.upload({"backup.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="again")


@sqlite_only
def test_a_list_of_terms_may_be_larger_than_other_requests(project):
    lead, *_ = project(["In Oslo."], types=["X"])
    lead.upload({"a.txt": "\n".join(f"{n:0200}" for n in range(11_000))}, "/hints/terms", 201)
    assert len(lead.get("/hints")["hints"]) == 1


@sqlite_only
def test_abbreviations_hold_for_new_text_and_in_the_model(project, work, tmp_path):
    lead, a, _ = project(["Ask Clin. Oslo now."])
    lead.send("PATCH", "", {"settings": {"abbreviations": ["clin."]}}, 204)
    assert (lead.upload(["See Clin. Oslo now."])["sentences"], lead.get("/status")["sentences"]) == (1, 3)
    for item in iter(a.next, None):
        a.answer(item, *["Oslo"] * ("Oslo" in item["text"]))
    work()
    (tmp_path / "model.zip").write_bytes(lead.raw("GET", "/model").content)
    assert load_model(tmp_path / "model.zip").splitting.abbreviations == ("clin.",)
