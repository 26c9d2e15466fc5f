"""A restore gives nobody access, and an account gets a backup's work only as the same person."""

import pytest
from typer.testing import CliRunner

from alner import cli
from tests.server.conftest import sqlite_only


@pytest.fixture
def restored(project, lead):
    """The lead `a` had finished a document and kept a draft of another, and `b` had been given the third."""
    own, a, b = project(["In Oslo.", "In Rome.", "In Bern."], "plain")
    own.send("PATCH", "", {"roles": {"a": "lead"}}, status=204)
    a.answer(a.next(), "Oslo")
    a.answer(a.next(), "Rome", state="draft")
    b.next()
    project_id = lead.upload({"b.zip": own.raw("GET", "/backup").content}, "/backups", 201, name="back")["id"]
    return [each.at(project_id) for each in (lead, a, b)]


def decide(lead, name, is_same_person, status=204):
    return lead.post("/former-members", {"name": name, "is_same_person": is_same_person}, status=status)


def test_nobody_has_access_until_a_lead_says_that_it_is_the_same_person(restored):
    lead, a, b = restored
    assert lead.get("")["members"] == []
    a.get("", status=404)
    a.post("/former-members", {"name": "a", "is_same_person": True}, status=404)
    assert lead.get("/former-members") == [
        {"name": "a", "role": "lead", "answers": 2, "has_account": True},
        {"name": "b", "role": "annotator", "answers": 0, "has_account": True},
    ]
    decide(lead, "a", True)
    draft = a.next()
    assert (a.get("")["role"], a.get("")["answered"], draft["text"], len(draft["spans"])) == ("lead", 1, "In Rome.", 1)
    assert a.answer(draft, "Rome")["next"]["text"] == "In Bern."  # which `b` no longer holds
    b.get("", status=404)
    assert "nothing to decide" in decide(lead, "a", False, 404)


def test_a_namesake_owns_no_role_answer_draft_or_item(restored):
    lead, a, _ = restored
    finished = lead.get("/search")["hits"][0]["item"]
    decide(lead, "a", False)
    a.get("", status=404)
    lead.send("PUT", "/members", {"names": ["a"]}, status=204)
    assert (a.get("")["role"], a.get("")["answered"]) == ("annotator", 0)
    a.get("/earlier", status=404, steps=1)
    a.post(f"/items/{finished}/answers", {"spans": []}, status=403)
    assert ((item := a.next())["text"], item["origins"]) == ("In Rome.", ["other"])  # as any draft that was left
    assert lead.labels() == {"In Oslo.": [("Oslo", "X")]}
    assert [person["user"] for person in lead.get("/status")["people"]] == ["a (former)"]
    assert lead.get("/search")["hits"][0]["annotator"] == "a (former)"


@sqlite_only
def test_whoever_has_answered_since_is_not_split_in_two(restored):
    lead, a, _ = restored
    lead.send("PUT", "/members", {"names": ["a"]}, status=204)
    a.answer(a.next(), "Rome")
    assert [each["name"] for each in lead.get("/former-members")] == ["b"]
    assert "has answered here since" in decide(lead, "a", False, 409)


@sqlite_only
def test_the_question_stays_open_in_a_copy_and_a_further_backup(restored, lead):
    back, a, _ = restored
    copy = back.post("/copy", {"name": "copy"}, status=201)
    again = lead.upload({"b.zip": back.raw("GET", "/backup").content}, "/backups", 201, name="again")
    for each in (copy, again):
        a.at(each["id"]).get("", status=404)
        assert lead.at(each["id"]).get("/former-members") == back.get("/former-members")


@sqlite_only
def test_an_account_that_is_made_later_has_no_access_and_can_be_assigned_as_a_namesake(restored, tmp_path):
    def command(*arguments):
        result = CliRunner().invoke(cli.app, [*map(str, arguments), "--data", str(tmp_path / "new")], input="12345678")
        assert result.exit_code == 0, result.output
        return result.output

    (tmp_path / "b.zip").write_bytes(restored[0].raw("GET", "/backup").content)
    assert "The backup had a (lead), b (annotator)" in command("project", "restore", tmp_path / "b.zip")
    command("user", "add", "a", "--password-stdin")
    assert '"members": []' in command("project", "show", "back")
    assert "under the name a (former)" in command("project", "assign", "back", "A", "--namesakes")
    assert '"a": "annotator"' in command("project", "show", "back")
