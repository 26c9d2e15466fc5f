"""Which answers hold. Answers are events, and `what_holds` is the one rule that turns them into labels.

Nothing here reads the database. `passages.conclude` writes the result on the items, where training, the export, the
counts and the agreement read it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from alner.corpus.document import Range
from alner.policy.adjudication import Claim, adjudicate
from alner.server.store.tables import Answer


class Verdict(NamedTuple):
    """The text that an item stands for, and the answer whose labels hold there, if any do."""

    extent: Range
    answer: Answer | None


def what_holds(original: Mapping[int, Range], answers: Sequence[Answer]) -> dict[int, Verdict]:
    """Share out a stretch of text among the answers to it, the strongest first.

    An answer that joins its item with a neighbour takes both, unless a stronger answer has either. If only the
    neighbour is taken, the answer still holds for its own item's text. A join that has had to leave a neighbour to a
    weaker answer never takes it later, so taking back a settlement changes no labels outside the settled text.

    Args:
        original: By item, where its text was in the document before any join.
        answers: All answers to those items, in the order of their arrival.

    Returns:
        A verdict for each item that stands. No two overlap. The items left out are part of a neighbour.
    """
    joins = (position for position, answer in enumerate(answers) if answer.extent != original[answer.item])
    confined: set[int] = set()
    for count in range(next(joins, len(answers)) + 1, len(answers)):
        standing = ranked(answers[:count])
        confined |= _passed_over(standing, _share_out(original, standing, confined))
    return _share_out(original, ranked(answers), confined)


def ranked(answers: Iterable[Answer]) -> list[Answer]:
    """Rank the answers that nobody has corrected or taken back.

    Args:
        answers: In the order of their arrival. Each corrects its author's last one to the same item. Drafts count for
            nothing.

    Returns:
        Those that stand, the strongest first.
    """
    finished = [answer for answer in answers if answer.status != "draft"]
    latest: dict[str, int] = {}
    claims = []
    for answer in finished:
        author = f"{answer.item} {answer.user}"
        claim = Claim(
            answer.number,
            author,
            supersedes=latest.get(author),
            is_skip=answer.status == "skip",
            settles=answer.status == "settled",
            extent=answer.end - answer.start,
        )
        claims.append(claim)
        latest[author] = answer.number
    return [finished[position] for position in reversed(adjudicate(claims))]


def opinions(answers: Iterable[Answer]) -> list[Answer]:
    """Rank what people said as annotators. A settlement is no opinion, and does not hide its author's earlier one."""
    return ranked(answer for answer in answers if answer.user and answer.status != "settled")


def overlap(one: Sequence[int], other: Sequence[int]) -> bool:
    """Whether two ranges, or stored spans, share a character."""
    return one[0] < other[1] and other[0] < one[1]


def _share_out(original: Mapping[int, Range], standing: Sequence[Answer], confined: set[int]) -> dict[int, Verdict]:
    """Give the text to the answers, the strongest first. Those whose numbers are `confined` take no neighbour."""
    verdicts: dict[int, Verdict] = {}

    def give(item: int, extent: Range, answer: Answer | None) -> None:
        if item not in verdicts and not any(overlap(extent, taken.extent) for taken in verdicts.values()):
            verdicts[item] = Verdict(extent, answer)

    for answer in standing:
        start, end = original[answer.item]
        if answer.number not in confined:
            give(answer.item, (min(start, answer.start), max(end, answer.end)), answer)
        give(answer.item, (start, end), answer)
    for item, extent in original.items():
        give(item, extent, None)
    return verdicts


def _passed_over(standing: Sequence[Answer], verdicts: Mapping[int, Verdict]) -> set[int]:
    """The numbers of the answers for some of whose text a weaker one holds. `standing` has the strongest first."""
    passed_over: set[int] = set()
    for place, answer in enumerate(standing):
        verdict = verdicts.get(answer.item)
        if verdict and verdict.answer is answer:
            passed_over.update(other.number for other in standing[:place] if overlap(other.extent, verdict.extent))
    return passed_over
