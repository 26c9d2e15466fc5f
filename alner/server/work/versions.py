"""What one person is shown of a passage. Annotators of the same text do not see each other's answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from alner.labels import Holding, Labels, Marked, Statement, overlap, standing
from alner.server.projects.roles import Person
from alner.server.store.record import Part
from alner.server.store.tables import Lease, StoredSpans
from alner.server.store.texts import sentence_starts
from alner.server.work.passages import Passage

Origin = Literal["own", "suggestion", "self_tag", "other", "imported"]
"""Where a span came from: the user, the model (kept by a person, or never asked), somebody else, or an upload."""


class Version(NamedTuple):
    """The spans for all of a passage, in order and with their origins, and where its further sentences start."""

    origins: dict[Marked, Origin]
    breaks: list[int]


def version(
    passage: Passage, layers: Sequence[Holding], user: str = "", suggested: StoredSpans | None = None
) -> Version:
    """Put a passage's labels together from pieces.

    Args:
        passage: The text.
        layers: The pieces, the topmost first. Each hides whatever lies under its text.
        user: For whom a span is their `own`.
        suggested: The spans for the text that no piece covers.
    """
    extent = passage.extent
    shown = Labels.of(extent, suggested or ())
    for labels, _ in reversed(layers):
        start, end = labels.extent
        after = next(iter(sentence_starts(passage.placed, end - 1, extent[1])), end)
        under = replace(shown, mends=tuple(mend for mend in shown.mends if not start <= mend[0] <= after))
        shown = Labels.of(labels.extent, labels.all_spans, mends=labels.mends).within(extent).over(under)
    origins = {span: _origin(layers, span, user) for span in shown.spans}
    return Version(origins, shown.breaks(sentence_starts(passage.placed, *extent)))


def opinions(statements: Iterable[Statement], user: str) -> list[Statement]:
    """Rank what a person has said as an annotator. A settlement is no opinion, and hides no earlier one."""
    return standing(each for each in statements if each.author == user and each.status != "settled")


def shown_to(passage: Passage, user: Person, reviews: bool) -> list[Holding]:
    """The pieces from which a user's version is put together, the topmost first.

    Args:
        passage: The text.
        user: Who looks at it.
        reviews: Whether to show what holds, in place of the user's own answer.
    """
    item, holds = passage.item, passage.part.holding
    own = opinions(passage.stretch.statements, user.name)
    if reviews:
        layers = [holds] if holds else []
    else:
        mine = _last_labels(passage.answers_to(item, user.name))
        layers = as_layers([*mine, *(each for each in own if overlap(each.extent, passage.part.extent))])
        if mine and holds:
            has_overtaken = mine[0].status == "draft" and mine[0].id < holds.statements[0].id and item.wanted == 1
            layers.insert(0 if has_overtaken else len(layers), holds)
    if not layers and not item.answered and (reviews or item.wanted == 1):
        layers = as_layers(_last_labels(passage.answers_to(item)))  # the draft of somebody who has left it
    for neighbour in passage.neighbours:
        if neighbour.holding:
            within = [] if reviews or neighbour.is_settled else [each for each in own if _is_within(each, neighbour)]
            layers = [*as_layers(within), neighbour.holding, *layers]
        else:
            layers += as_layers(_last_labels(passage.answers_to(neighbour.item, user.name)))
    return layers


def as_layers(statements: Iterable[Statement]) -> list[Holding]:
    """Each statement as a piece of its own."""
    return [Holding(statement.labels, [statement]) for statement in statements]


def settles(passage: Passage, user: Person, lease: Lease | None) -> bool:
    """Whether the user's answer is a reviewer's decision, and not one more annotator's opinion.

    It is if they have settled this text before, or if they were not asked to label the item and others have finished
    it or keep a draft of it.
    """
    if not user.reviews:
        return False
    statuses = {answer.status for answer in passage.answers_to(passage.item, user.name)}
    if "settled" in statuses or any(neighbour.is_settled for neighbour in passage.neighbours):
        return True
    is_annotator = lease is not None and (lease.expires is not None or bool(statuses))
    return bool(passage.answers_to(passage.item) or passage.part.holding) and not is_annotator


def reviews(passage: Passage, user: Person, lease: Lease | None) -> bool:
    """Whether the user comes to the item as a reviewer, who is shown what holds and not an answer of their own."""
    if mine := passage.answers_to(passage.item, user.name):
        return mine[-1].status == "settled"
    return user.reviews and (lease is None or settles(passage, user, lease))


def _is_within(statement: Statement, part: Part) -> bool:
    return part.extent[0] <= statement.extent[0] and statement.extent[1] <= part.extent[1]


def _last_labels(answers: list[Statement]) -> list[Statement]:
    """The last of the answers that has labels to show, if one has. A skip may have kept some."""
    return [each for each in answers if each.status != "skip" or each.labels.spans or each.labels.mends][-1:]


def _origin(layers: Sequence[Holding], span: Marked, user: str) -> Origin:
    said = (statement for layer in layers if span in layer.labels.all_spans for statement in layer.statements)
    statement = next((each for each in said if span in each.labels.all_spans), None)
    if statement is None or span in statement.labels.suggested:
        return "suggestion"
    if span not in statement.labels.spans:
        return "self_tag"
    return "imported" if not statement.author else "own" if statement.author == user else "other"
