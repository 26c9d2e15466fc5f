"""The one rule for what holds. Its functions are pure, and take events in the order in which they happened."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from alner.corpus.document import Range
from alner.labels.events import Edit, Event, Reset, Retraction, Statement, TypeChange
from alner.labels.schema import Labels, Marked, overlap


class Holding(NamedTuple):
    """The labels that hold, and the statements that have a say in them, the strongest first."""

    labels: Labels
    statements: list[Statement]


def what_holds(events: Sequence[Event], extent: Range) -> Holding | None:
    """Decide which labels hold on a stretch of text. None if nobody has labelled any of it.

    For each range and type, the strongest statement that has looked there decides. A person's or an imported statement
    outranks a machine's, and a settlement outranks the rest. Among equals, a join outranks a statement about less
    text, and then the later one wins.

    Args:
        events: All events that bear on that text. Others do no harm.
        extent: Where the text starts and ends in its document.

    Examples:
        >>> first = Statement(1, "ann", Labels.of((0, 20), [(0, 3, "X"), (8, 12, "Y")]))
        >>> later = Statement(2, "bob", Labels.of((0, 20), [], types=["X"]))
        >>> what_holds([first, later], (0, 20)).labels.spans
        ((8, 12, 'Y'),)
    """
    return overlay(standing(in_force(events)), extent)


def not_retracted(events: Sequence[Event]) -> list[Event]:
    """The events that no retraction names, unless that is retracted itself."""
    retracted: set[Hashable] = set()

    def counts(event: Event) -> bool:
        return event.id not in retracted and event.change not in retracted

    for event in reversed(events):
        if isinstance(event, Retraction) and counts(event):
            retracted |= event.of
    return list(filter(counts, events)) if retracted else list(events)


def in_force(events: Sequence[Event]) -> list[Statement]:
    """The statements that are not retracted, as the edits and the changes of types have left them."""
    live = not_retracted(events)
    reset_at = max((event.before for event in live if isinstance(event, Reset)), default=0)
    statements: list[Statement] = []
    type_changes: list[TypeChange] = []
    for event in live:
        if isinstance(event, Statement | Edit):
            event = reduce(lambda each, change: change.applied_to(each), type_changes, event)
        if isinstance(event, Statement) and (event.source != "person" or event.question >= reset_at):
            statements.append(event)
        if isinstance(event, Edit):
            statements = _changed(statements, event.as_it_fits(standing(statements)))
        if isinstance(event, TypeChange):
            statements = _changed(statements, event)
            type_changes.append(event)
    return statements


def standing(statements: Iterable[Statement]) -> list[Statement]:
    """Rank the statements that give labels and that nobody has corrected, the strongest first.

    A skip that corrects a statement also takes back whatever else its author had said about the same text until then.
    """
    finished = [statement for statement in statements if statement.status != "draft"]
    superseded = {earlier for statement in finished for earlier in statement.supersedes}
    authors = {statement.id: statement.author for statement in finished}
    found: list[Statement] = []
    for statement in finished:
        if statement.id in superseded:
            continue
        if statement.status != "skip":
            found.append(statement)
            continue
        withdrawn = {authors.get(earlier, statement.author) for earlier in statement.supersedes}
        found = [each for each in found if each.author not in withdrawn or each.extent != statement.extent]
    return sorted(found, key=_strength)[::-1]


def overlay(ranked: Sequence[Statement], extent: Range) -> Holding | None:
    """Lay statements over each other, which are given with the strongest first. None if none is about that extent."""
    holding = None
    settled: list[Range] = []
    for statement in about(ranked, extent):
        own = statement.labels.within(extent)
        if settled:
            mends = tuple(mend for mend in own.mends if not any(start < mend[0] < end for start, end in settled))
            own = replace(own, mends=mends)
        if holding is None:
            holding = Holding(own, [statement])
        elif (merged := holding.labels.over(own, statement.is_machine)) != holding.labels:
            holding = Holding(merged, [*holding.statements, statement])
        if statement.status == "settled":
            settled.append(statement.extent)
    return holding


def about(ranked: Sequence[Statement], extent: Range) -> list[Statement]:
    """Those of some standing statements that can give labels for any of an extent."""

    def is_overruled(statement: Statement) -> bool:
        stronger = {each[2] for each in statement.overruled if overlap(each, extent)}
        return bool(stronger) and any(other.id in stronger for other in ranked)

    return [each for each in ranked if overlap(each.extent, extent) and not is_overruled(each)]


def _changed(statements: list[Statement], change: Edit | TypeChange) -> list[Statement]:
    """Apply a change. A span that it gives a new type must not vanish under a statement that never saw the old one."""
    changed = list(map(change.applied_to, statements))
    if len({statement.labels.types for statement in statements}) < 2:
        return changed
    for span in sorted(change.results_for(_held(statements)) - _held(changed)):
        changed = list(map(Edit(None, (), (span,)).applied_to, changed))
    return changed


def _held(statements: list[Statement]) -> set[Marked]:
    ranked = standing(statements)
    holdings = filter(None, (overlay(ranked, extent) for extent in {statement.extent for statement in ranked}))
    return {span for holding in holdings for span in holding.labels.spans}


def _strength(statement: Statement) -> tuple[bool, bool, int]:
    start, end = statement.extent
    return not statement.is_machine, statement.status == "settled", end - start if statement.is_join else 0
