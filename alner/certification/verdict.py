"""What a sample says of a collection's labels: people's where they have read, and the frozen ones elsewhere."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from alner.certification import bounds
from alner.certification.frozen import Frozen
from alner.certification.goal import Goal
from alner.corpus import Corpus, Span
from alner.metrics.measures import matched

LEAST_SAMPLED = 20
"""Sentences, even where so few are unread that the bounds need no sample."""


class Errors(NamedTuple):
    """Those of the machine's labels for one sentence, in the goal's types."""

    misses: list[Span]
    false_spans: list[Span]


def errors_in(text: str, peoples: Sequence[Span], machines: Sequence[Span], goal: Goal) -> Errors:
    """Compare a machine's spans for a text with people's."""
    wanted = [span for span in peoples if goal.counts(span.label)]
    found = matched(wanted, machines, text, goal.measure)
    false_spans = [span for span in machines if goal.counts(span.label) and span not in peoples]
    return Errors([span for span in wanted if span not in found], false_spans)


class Verdict(NamedTuple):
    """Lower bounds for the whole collection, and what they rest on.

    Attributes:
        recall: By the goal's measure.
        precision: By exact match.
        unread: The frozen sentences that nobody has read.
        sampled: The length of the sample: the frozen sentences that are read, up to the first that is not.
        errors: By row, those that it has found.
        misses_left: The upper bound on the misses in the unread sentences.
        false_spans_left: The same for the false spans.
        entities: Those that people have marked.
        machines_spans: The spans in the unread sentences.
    """

    recall: float
    precision: float
    unread: int
    sampled: int
    errors: dict[int, Errors]
    misses_left: float
    false_spans_left: float
    entities: int
    machines_spans: int

    def meets(self, goal: Goal) -> bool:
        """Whether the bounds reach the goal. A sample never vouches for a share of 1."""
        if self.unread and (1 in (goal.recall, goal.precision) or self.sampled < LEAST_SAMPLED):
            return False
        return self.recall >= goal.recall and self.precision >= (goal.precision or 0)


def verdict_on(
    pool: Corpus, read: Mapping[int, Sequence[Span]], frozen: Frozen | None, goal: Goal, earlier_samples: int
) -> Verdict:
    """Bound a collection's recall and precision, given that every sentence is either read or frozen.

    The entities that are found are at least people's, and the machine's spans less the false ones. So, with a chance of
    at least 95%, the recall is at least found / (found + misses), and the precision at least found / spans.

    Args:
        pool: The collection.
        read: People's spans, by the row of each sentence that they have read whole.
        frozen: The machine's labels. None if people have read everything.
        goal: Says which types count, and how.
        earlier_samples: How many were given up. Each has used a part of the risk.
    """
    entities = sum(goal.counts(span.label) for spans in read.values() for span in spans)
    is_read = np.isin(frozen.rows, list(read)) if frozen else np.ones(0, dtype=bool)
    if frozen is None or is_read.all():
        return Verdict(1.0, 1.0, 0, 0, {}, 0, 0, entities, 0)
    sampled = int(is_read.argmin())
    errors = {}
    counts = np.zeros((2, len(frozen.rows)), dtype=np.int64)
    for place in np.flatnonzero(is_read).tolist():
        sentence = pool[row := int(frozen.rows[place])]
        found = errors_in(sentence.text, read[row], frozen.spans_of(row, sentence), goal)
        counts[:, place] = len(found.misses), len(found.false_spans)
        if place < sampled and any(found):
            errors[row] = found
    risks = bounds.risks(earlier_samples)
    misses, false_spans = (
        bounds.errors_left(own, is_read, frozen.sizes, risk) for own, risk in zip(counts, risks, strict=True)
    )
    counted = list(filter(goal.counts, frozen.types))
    spans = int(frozen.span_counts(counted, len(pool))[frozen.rows[~is_read]].sum())
    false_spans = min(false_spans, spans)
    right = entities + spans - false_spans
    recall = right / (right + misses) if right else 0.0
    precision = right / (entities + spans) if right else 0.0
    return Verdict(recall, precision, int((~is_read).sum()), sampled, errors, misses, false_spans, entities, spans)
