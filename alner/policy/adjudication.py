"""Which of several answers to the same text holds. Training, export, counts and agreement all follow this rule."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Claim:
    """What adjudication needs to know of an answer."""

    id: Hashable
    author: str = ""
    supersedes: Hashable | None = None
    """The `id` of the answer that this one corrects."""
    is_skip: bool = False
    settles: bool = False
    """Whether it is a lead's decision."""
    is_machine: bool = False
    """Whether a model or a hint gave it, and not a person or an import."""
    extent: int = 0
    """How much text it is about, where answers differ in that."""


def adjudicate(claims: Sequence[Claim]) -> list[int]:
    """Rank the answers to one text.

    An answer that another supersedes is withdrawn, whichever of the two arrived first. A skip gives no labels. If it
    supersedes an answer, it also withdraws whatever else that answer's author had said until then.

    Of the rest, a settlement outranks all others, and a person's or an imported answer outranks a machine's. Among
    equals, the answer about more text wins, and then the later one.

    Args:
        claims: The answers, in the order of their arrival.

    Returns:
        The positions in `claims` of the answers that stand, from the weakest to the one that holds.
    """
    superseded = {claim.supersedes for claim in claims}
    authors = {claim.id: claim.author for claim in claims}
    standing: list[int] = []
    for position, claim in enumerate(claims):
        if claim.id in superseded:
            continue
        if not claim.is_skip:
            standing.append(position)
        elif claim.supersedes is not None:
            author = authors.get(claim.supersedes, claim.author)
            standing = [earlier for earlier in standing if claims[earlier].author != author]
    return sorted(standing, key=lambda position: _authority(claims[position]))


def _authority(claim: Claim) -> tuple[bool, bool, int]:
    return not claim.is_machine, claim.settles, claim.extent
