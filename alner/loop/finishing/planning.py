"""How long a goal will take, and so when to sample. Its constants were chosen on simulations of six corpora.

Nothing here bears on whether a certificate is right. A wrong forecast only costs time.
"""

from typing import NamedTuple

import numpy as np

from alner.acquisition.timing import TimeModel
from alner.arrays import Floats, Ints
from alner.certification import bounds
from alner.certification.goal import Goal

WORTHWHILE = 0.9
"""The share of the time by hand from which a sample saves nothing to speak of."""

_EVENNESS = 0.7  # the power that spreads the expected errors as evenly as the real ones are
_LEARNING = 0.5  # errors fall as this power of the time that people have spent
_SLACK = 0.97  # of the misses that a goal allows. The rest goes on not knowing the number of entities.
_ENTITIES_A_TOKEN = 0.04  # before any is known
_SIZE = 1.2  # of a sentence
_FIRST_ERRORS = 0.25  # for each entity, after `_FIRST_SECONDS` of labelling
_FIRST_SECONDS = 1800.0


class Rest(NamedTuple):
    """The unread sentences, or a random part of them, in the order in which they would be asked.

    Each value is scaled up, so that a sum is that of all of them.
    """

    misses: Floats
    false_spans: Floats
    seconds: Floats
    mean_size: float
    entities: float
    """In the whole collection, read or not."""
    spent: float
    """The seconds of the labels that the model has learnt from."""


class Plan(NamedTuple):
    """The seconds of further reading by risk, and of the sample after that."""

    reading: float
    sampling: float

    @property
    def seconds(self) -> float:
        return self.reading + self.sampling


def spread(expected: Floats, factor: float) -> Floats:
    """Turn the errors that a model expects in each sentence into a forecast, whose sum is `factor` times theirs."""
    evened = expected.astype(float) ** _EVENNESS
    return evened * (factor * expected.sum() / max(evened.sum(), 1e-12))


def typical_rest(lengths: Ints, times: TimeModel) -> Rest:
    """What collections are usually like, for sentences of these lengths of which no model knows anything."""
    entities = _ENTITIES_A_TOKEN * float(lengths.sum())
    places = np.linspace(1, 0, min(len(lengths), 1000) + 1)[:-1] ** 2
    errors = _FIRST_ERRORS * entities * places / places.sum()
    seconds = np.full(len(places), times.seconds(lengths, _ENTITIES_A_TOKEN * lengths).sum() / len(places))
    return Rest(errors, errors, seconds, _SIZE, entities, _FIRST_SECONDS)


def sample_share(
    misses: float, false_spans: float, entities: float, mean_size: float, goal: Goal, earlier_samples: int
) -> float:
    """Predict the share of the unread sentences that a sample needs, if they have so many errors."""
    on_misses, on_false_spans = bounds.risks(earlier_samples)
    share = bounds.expected_share(misses, _SLACK * (1 - goal.recall) * entities, mean_size, on_misses)
    if goal.precision is not None:
        share = max(
            share, bounds.expected_share(false_spans, (1 - goal.precision) * entities, mean_size, on_false_spans)
        )
    return 1.0 if 1 in (goal.recall, goal.precision) else share


def quickest(rest: Rest, goal: Goal, earlier_samples: int) -> Plan:
    """Find how much further reading makes the whole time least. Without a worthwhile sample, that is all of it."""
    total = float(rest.seconds.sum())
    best = Plan(total, 0.0)
    misses, false_spans, seconds = (np.cumsum(own[::-1])[::-1] for own in rest[:3])
    cuts = np.geomspace(max(len(seconds) / 100, 1), max(len(seconds) - 1, 1), 25).astype(int)
    for cut in sorted({0, *cuts.tolist()}.intersection(range(len(seconds)))):
        reading = total - seconds[cut] if cut else 0.0
        learnt = (rest.spent / (rest.spent + reading)) ** _LEARNING
        errors = learnt * misses[cut], learnt * false_spans[cut]
        share = sample_share(*errors, rest.entities, rest.mean_size, goal, earlier_samples)
        if share < WORTHWHILE and (plan := Plan(float(reading), float(share * seconds[cut]))).seconds < best.seconds:
            best = plan
    return best
