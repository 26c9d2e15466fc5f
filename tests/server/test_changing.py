"""A change of a project names only what it changes, and overwrites nothing that its sender has not seen."""

from tests.server.conftest import sqlite_only


def change(lead, status=204, **body):
    return lead.send("PATCH", "", body, status=status)


def test_one_change_does_it_all_or_nothing(project):
    lead, *_ = project([])
    before = lead.get("")
    body = {"name": "q", "settings": {"overlap": 0.5}, "types": {0: "Town"}, "new_types": ["Z"], "unassign": ["a"]}
    assert "nobody" in change(lead, 404, **body, assign=["nobody"])
    assert lead.get("") == before
    change(lead, **body, assign=["LEAD"])
    changed = {"name": "q", "types": ["Town", "Y", "Z"], "members": ["b", "lead"]}
    changed["roles"] = {"b": "annotator", "lead": "annotator"}
    assert lead.get("") == before | changed | {"settings": before["settings"] | {"overlap": 0.5}}


@sqlite_only
def test_a_stale_change_is_refused_only_where_it_would_overwrite_another(project):
    lead, *_ = project([])
    change(lead, settings={"guidelines": "Theirs"}, types={0: "Town"})
    was = {"settings": {"guidelines": "", "overlap": 0}, "types": {0: "X", 1: "Y"}}
    assert "the setting guidelines" in change(lead, 409, settings={"guidelines": "Mine"}, was=was)
    assert "the name of type 1" in change(lead, 409, types={0: "City"}, was=was)
    change(lead, settings={"overlap": 0.1, "guidelines": "Theirs"}, types={1: "Name"}, was=was)
    now = lead.get("")
    assert (now["settings"]["guidelines"], now["settings"]["overlap"], now["types"]) == (
        "Theirs",
        0.1,
        ["Town", "Name"],
    )


@sqlite_only
def test_two_types_swap_their_names_and_no_two_get_the_same(project):
    lead, a, _ = project(["In Oslo."])
    a.answer(a.next(), "Oslo")
    change(lead, types={0: "Y", 1: "X"})
    assert lead.labels() == {"In Oslo.": [("Oslo", "Y")]}
    assert change(lead, 409, types={0: "X"}) == "There is a type X already."
    assert "no type at place 2" in change(lead, 404, types={2: "Z"})
