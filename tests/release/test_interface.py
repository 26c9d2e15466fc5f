"""Today's public interface holds all that each listed release had."""

import pytest

from tests.release import interface
from tests.release.interface import ABSTRACT, breaks

COMMITS = [path.stem for path in sorted(interface.LISTINGS.glob("*.jsonl"))]
LISTERS = {
    "commands": interface.command_listing,
    "configs": interface.config_listing,
    "routes": interface.route_listing,
}


def assert_kept(released, today):
    if found := list(breaks(released, today)):
        pytest.fail("\n".join(found), pytrace=False)


@pytest.mark.parametrize("commit", COMMITS)
def test_pythons_names_and_parameters_are_kept(commit):
    released = interface.recorded(commit, "python")
    assert "alner.ActiveLearner.propose" in released
    names = [name for name in released if name.rpartition(".")[0] not in released]
    assert_kept(released, interface.python_listing(names))


@pytest.mark.parametrize("part", LISTERS)
@pytest.mark.parametrize("commit", COMMITS)
def test_the_other_interfaces_are_kept(commit, part):
    released = interface.recorded(commit, part)
    assert released
    assert_kept(released, LISTERS[part]())


@pytest.mark.parametrize(
    ("before", "now", "problem"),
    [
        ("a b=", "a b= c= * d=", None),
        ("a * b", "a= b=", None),
        ("a / * --b=", "renamed c= / * --b= -b=", None),
        ("a *more", "a *others b=", None),
        ("a b=", "a", "b is gone"),
        ("a b=", "a c=", "b is gone"),
        ("a b=", "a b", "b has lost its default"),
        ("a= b=", "b= a=", "a has left place 0"),
        ("a b=", "a * b=", "b has left place 1"),
        ("a", "a /", "a is gone"),
        ("a", "a * b", "b is new and required"),
        ("a **more", "a", "** is gone"),
        ("/ * --to= -o", "/ * --to= --output", "-o is gone"),
    ],
)
def test_which_changes_of_parameters_break_a_call(before, now, problem):
    found = list(breaks({"f": before.split()}, {"f": now.split()}))
    assert f"f: {problem}" in found if problem else not found


def test_a_lost_member_and_a_new_duty_of_subclasses_are_noticed(monkeypatch):
    name = "alner.taggers.Tagger"
    before = interface.python_listing([name])
    monkeypatch.delattr(f"{name}.predict")
    monkeypatch.setattr(f"{name}.__abstractmethods__", frozenset({"dance"}))
    found = set(breaks(before, interface.python_listing([name])))
    assert found == {f"{name}.predict is gone", f"{name}{ABSTRACT} now includes dance"}
