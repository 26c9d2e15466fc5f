import pytest

from alner.policy.adjudication import Claim, adjudicate

CASES = {
    "the later holds": ([Claim("a"), Claim("b")], "ab"),
    "a correction withdraws": ([Claim("a"), Claim("b", supersedes="a")], "b"),
    "even if it comes first": ([Claim("b", supersedes="a"), Claim("a")], "b"),
    "a settlement outranks later answers": ([Claim("a", settles=True), Claim("b")], "ba"),
    "a person outranks a later machine": ([Claim("a"), Claim("b", is_machine=True)], "ba"),
    "a machine cannot settle": ([Claim("a"), Claim("b", is_machine=True, settles=True)], "ba"),
    "more text wins": ([Claim("a", extent=9), Claim("b", extent=4)], "ba"),
    "but not against a settlement": ([Claim("a", extent=9), Claim("b", extent=4, settles=True)], "ab"),
    "a plain skip withdraws nothing": ([Claim("a"), Claim("b", is_skip=True)], "a"),
    "a skip withdraws its author's answers alone": (
        [Claim("a", "one"), Claim("b", "two"), Claim("c", "two"), Claim("d", "two", "c", is_skip=True)],
        "a",
    ),
}


@pytest.mark.parametrize(("claims", "expected"), CASES.values(), ids=CASES)
def test_answers_are_ranked_from_the_weakest_to_the_one_that_holds(claims, expected):
    assert "".join(claims[position].id for position in adjudicate(claims)) == expected
