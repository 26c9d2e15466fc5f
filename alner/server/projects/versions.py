"""One person's version of a passage. After a join, it is put together from several answers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from alner.server.projects import adjudicating
from alner.server.projects.adjudicating import overlap
from alner.server.projects.passages import Passage
from alner.server.projects.roles import Person
from alner.server.store.tables import Answer, Item, Lease, StoredSpans
from alner.server.store.texts import Placed

Origin = Literal["own", "suggestion", "self_tag", "other", "imported"]
"""Where a span came from: the user, the model (kept by a person, or never asked), somebody else, or an upload."""


class Version(NamedTuple):
    """Labels and sentence breaks for all of a passage."""

    spans: StoredSpans
    """In order."""
    origins: list[Origin]
    """One for each span."""
    breaks: list[int]


def overlay(
    passage: Passage, answers: Sequence[Answer], user: str = "", suggested: StoredSpans | None = None
) -> Version:
    """Lay answers over each other.

    Args:
        passage: The text.
        answers: The strongest first. Each counts where no stronger one does.
        user: For whom a span is their `own`.
        suggested: The spans for the text that no answer covers.
    """
    start, end = passage.extent
    breaks = sentence_starts(passage.placed, start, end)
    spans: list[tuple[list[int], Origin]] = [(span, "suggestion") for span in suggested or ()]
    for answer in reversed(answers):
        spans = [(span, origin) for span, origin in spans if not overlap(span, answer.extent)]
        spans += [(span, _origin(answer, span, user)) for span in answer.all_spans]
        edges = [answer.start, *sentence_starts(passage.placed, answer.end - 1, end)[:1]]
        breaks = [at for at in breaks if not answer.start <= at < answer.end]
        breaks += [*edges, *breaks_of(passage.placed, answer)]
    inside = sorted((span, origin) for span, origin in spans if start <= span[0] and span[1] <= end)
    return Version(
        spans=[span for span, _ in inside],
        origins=[origin for _, origin in inside],
        breaks=sorted({at for at in breaks if start < at < end}),
    )


def opinion_of(passage: Passage, user: str) -> list[Answer]:
    """A person's answers as an annotator to the item and to those that it has taken in, the strongest first."""
    given = (answer for answer in passage.answers if answer.user == user)
    return [answer for answer in adjudicating.opinions(given) if overlap(answer.extent, passage.item.extent)]


def shown_to(passage: Passage, user: Person, reviews: bool) -> list[Answer]:
    """The answers from which the user's view is put together, the strongest first.

    Args:
        passage: The text.
        user: Who looks at it.
        reviews: Whether to show what holds, in place of the user's own answer. Annotators of the same item do not see
            each other's.
    """
    item = passage.item
    holds = passage.labels_of(item)
    if reviews:
        answers = [holds] if holds else adjudicating.ranked(passage.answers_to(item))[:1]
    else:
        mine = _last_labels(passage.answers_to(item, user.name))
        answers = [*mine, *opinion_of(passage, user.name)]
        if mine and holds:
            answers.insert(0 if _has_overtaken(holds, mine[0], item) else len(answers), holds)
    if not answers and not item.answered and (reviews or item.wanted == 1):
        answers = _last_labels(passage.answers_to(item))  # the draft of somebody who has left it
    for neighbour in passage.neighbours:
        if theirs := passage.labels_of(neighbour):
            own = [] if reviews or passage.is_settled(neighbour) else _opinion_within(passage, neighbour, user.name)
            answers = [*own, theirs, *answers]
        else:
            answers += _last_labels(passage.answers_to(neighbour, user.name))
    return answers


def settles(passage: Passage, user: Person, lease: Lease | None) -> bool:
    """Whether the user's answer is a lead's decision, and not one more annotator's opinion.

    It is if they have settled this text before, or if they were not asked to label the item and others have finished
    it or keep a draft of it.
    """
    if not user.reviews:
        return False
    given = passage.answers_to(passage.item)
    statuses = {answer.status for answer in given if answer.user == user.name}
    if "settled" in statuses or any(map(passage.is_settled, passage.neighbours)):
        return True
    is_annotator = lease is not None and (lease.expires is not None or bool(statuses))
    return bool(given) and not is_annotator


def reviews(passage: Passage, user: Person, lease: Lease | None) -> bool:
    """Whether the user comes to the item as a lead, who is shown what holds and not an answer of their own."""
    mine = passage.answers_to(passage.item, user.name)
    if mine:
        return mine[-1].status == "settled"
    return user.reviews and (lease is None or settles(passage, user, lease))


def breaks_of(placed: Placed, answer: Answer) -> list[int]:
    """Where an answer's further sentences start."""
    return sentence_starts(placed, answer.start, answer.end) if answer.breaks is None else answer.breaks


def sentence_starts(placed: Placed, start: int, end: int) -> list[int]:
    """Where the document's own sentences start, after `start` and before `end`."""
    tokens, breaks = placed.document.tokens, placed.document.breaks
    first = breaks.searchsorted(tokens[:, 0].searchsorted(start, "right"))
    last = breaks.searchsorted(tokens[:, 0].searchsorted(end))
    return tokens[breaks[first:last], 0].tolist()


def _opinion_within(passage: Passage, item: Item, user: str) -> list[Answer]:
    """A person's answers as an annotator that are about nothing but the item's text, the strongest first."""
    given = adjudicating.opinions(answer for answer in passage.answers if answer.user == user)
    return [answer for answer in given if item.start <= answer.start and answer.end <= item.end]


def _has_overtaken(holds: Answer, mine: Answer, item: Item) -> bool:
    """Whether `mine` is a draft, and somebody else has since finished the item in its author's place."""
    return mine.status == "draft" and mine.number < holds.number and item.wanted == 1


def _last_labels(answers: list[Answer]) -> list[Answer]:
    """The last of the answers that has labels to show, if one has. A skip may have kept some."""
    return [answer for answer in answers if answer.status != "skip" or answer.spans or answer.breaks is not None][-1:]


def _origin(answer: Answer, span: list[int], user: str) -> Origin:
    if span in (answer.self_tags or ()):
        return "self_tag"
    if span in (answer.kept_suggestions or ()):
        return "suggestion"
    if not answer.user:
        return "imported"
    return "own" if answer.user == user else "other"
