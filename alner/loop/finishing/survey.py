"""What one fit's model makes of the unread sentences: their labels, their risks, and the time that they would take."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from alner.acquisition.timing import TimeModel
from alner.arrays import Floats, Ints
from alner.certification import bounds
from alner.certification.frozen import Frozen, table_of
from alner.certification.goal import Goal
from alner.certification.result import twins_spans, under
from alner.corpus import Corpus, Span
from alner.corpus.document import to_characters, tokens_touching
from alner.loop.finishing import evidence, planning
from alner.loop.finishing.assessment import Assessment, assess
from alner.loop.finishing.reading import Reading
from alner.policy import draws
from alner.taggers import Tagger

_MOST_SURVEYED = 200_000  # sentences
_MOST_ENCODED = 20_000  # for a slow tagger, or five times those that are read
_THRESHOLDS = (0.12, 0.25, 0.4)
_PROBED = 1500  # sentences, on which a threshold is tried
_USUAL_PRECISION = 0.9
_FOR_RECALL = 0.3  # of the false spans that the precision allows: the most that a threshold may add
_TWINS_RISK = 0.1  # of that which the model sees in the same sentence
_FALSE_SPANS_WEIGHT = 0.5  # against a miss


class Survey:
    """A large collection is surveyed by a random part of its documents, and a forecast is scaled up from that.

    Args:
        tagger: The model.
        pool: The collection.
        reading: What people had read when the model was fitted.
        goal: What the labels are for.
        times: Predicts how long a sentence takes.
        prepare: Is told the rows that the tagger is about to read.
    """

    def __init__(
        self,
        tagger: Tagger,
        pool: Corpus,
        reading: Reading,
        goal: Goal,
        times: TimeModel,
        prepare: Callable[[Ints], None],
    ) -> None:
        self._tagger = tagger
        self._pool = pool
        self._reading = reading
        self._goal = goal
        self._times = times
        self._prepare = prepare
        self._tags = tagger.fitted_tagset.tags
        self._read = np.array(sorted(reading.whole), dtype=np.int64)
        self._unread = np.delete(np.arange(len(pool)), self._read)
        self._names = self._peoples_names()
        most = max(_MOST_ENCODED, 5 * len(self._read)) if tagger.is_slow else _MOST_SURVEYED
        self.rows = self._part(most)
        """The sentences that are surveyed, in their order."""
        self._scale = len(self._unread) / len(self.rows)
        self._threshold = self._chosen_threshold()
        self.found = self._assess(self.rows, self._threshold)
        self.seconds: Floats = times.seconds(pool.words.lengths[self.rows], self.found.entities)

    @cached_property
    def priority(self) -> Floats:
        """For each of the `rows`, the errors that reading it would mend in a second, with those of its repeats."""
        _, places, copies = np.unique(self._pool.words.keys[self.rows], return_inverse=True, return_counts=True)
        return (self.found.misses + _FALSE_SPANS_WEIGHT * self.found.false_spans) * copies[places] / self.seconds

    def spans_of(self, row: int) -> list[Span]:
        """The model's spans for one of the `rows`, counted in characters."""
        first, last = self.found.spans[:, 0].searchsorted((row, row + 1))
        spans = [Span(a, b, self._tags[tag].label) for _, a, b, tag in self.found.spans[first:last].tolist()]
        return to_characters(spans, self._pool[row].tokens)

    def rest(self, factors: Floats) -> planning.Rest:
        """Forecast the unread sentences, given how many real misses and false spans there are for an expected one."""
        order = np.argsort(-self.priority, kind="stable")
        misses = planning.spread(self.found.misses, factors[0] * self._scale)
        false_spans = planning.spread(self.found.false_spans, factors[1] * self._scale)
        lengths = self._pool.words.lengths
        spent = self._times.seconds(lengths[self._read], self._peoples_entities / max(len(self._read), 1)).sum()
        return planning.Rest(
            misses[order],
            false_spans[order],
            self.seconds[order] * self._scale,
            self._mean_size,
            self._peoples_entities + float(self.found.entities.sum()) * self._scale,
            max(float(spent), 60.0),
        )

    def frozen(self, rows: Ints, factors: Floats, rng: np.random.Generator) -> Frozen:
        """Label these unread sentences for good, and put them in a random order."""
        found = self._assess(rows, self._threshold)
        partial = self._reading.in_part
        labels = {span[2] for _, own in self._reading.given.values() for span in own.spans}
        types = tuple(sorted(labels.union(self._tagger.fitted_tagset.types)))
        in_tokens = found.spans.copy()
        in_tokens[:, 3] = np.array([types.index(tag.label) if tag.label else -1 for tag in self._tags])[in_tokens[:, 3]]
        nothing = np.empty(0, dtype=np.int64)
        sizes = bounds.sizes_of(self._pool.words)[rows]
        models = Frozen(rows, sizes, types, in_tokens, table_of({}, types), nothing, nothing, {})

        firsts = dict(zip(self._pool.words.keys[self._read].tolist()[::-1], self._read.tolist()[::-1], strict=True))
        twins = rows[self._is_twin(rows)]
        given = {}
        for row in twins.tolist():
            twin = firsts[int(self._pool.words.keys[row])]
            given[row] = twins_spans(self._pool[row], self._pool[twin].text, self._reading.whole[twin])
        partly_read = np.intersect1d(rows, list(partial)).astype(np.int64)
        for row in partly_read.tolist():
            machines = given[row] if row in given else models.spans_of(row, self._pool[row])
            given[row] = sorted([*map(Span._make, partial[row].spans), *under([partial[row]], machines)])

        lengths = self._pool.words.lengths[rows]
        expected = {
            "misses": float(found.misses.sum() * factors[0]),
            "false_spans": float(found.false_spans.sum() * factors[1]),
            "seconds": float(self._times.seconds(lengths, found.entities).sum()),
            "entities": self._peoples_entities + float(found.entities.sum()),
        }
        order = bounds.random_order(sizes, rng)
        in_tokens = in_tokens[~np.isin(in_tokens[:, 0], list(given))]
        return Frozen(rows[order], sizes[order], types, in_tokens, table_of(given, types), twins, partly_read, expected)

    @cached_property
    def _mean_size(self) -> float:
        return float(bounds.sizes_of(self._pool.words.take(self._part(_PROBED))).mean())

    @cached_property
    def _peoples_entities(self) -> int:
        return sum(self._goal.counts(span.label) for spans in self._reading.whole.values() for span in spans)

    def _is_twin(self, rows: Ints) -> np.ndarray:
        return np.isin(self._pool.words.keys[rows], self._pool.words.keys[self._read])

    def _part(self, most: int) -> Ints:
        """The unread rows of random documents. The same ones come again, so that their vectors serve again."""
        if len(self._unread) <= most:
            return self._unread
        blocks = self._pool.document_numbers[self._unread] * len(self._pool) + self._unread // 100  # of a long one
        priorities = draws.priorities(blocks, 0, "survey")
        return np.sort(self._unread[np.argpartition(priorities, most)[:most]])

    def _assess(self, rows: Ints, threshold: float | None) -> Assessment:
        self._prepare(rows)
        found = assess(self._tagger, self._pool, rows, self._goal, threshold, self._names)
        trust = np.where(self._is_twin(rows), _TWINS_RISK, 1.0)
        return found._replace(misses=trust * found.misses, false_spans=trust * found.false_spans)

    def _chosen_threshold(self) -> float | None:
        """The lowest at which decoding adds no more spans than the precision can spare."""
        rows = self._part(_PROBED)
        plain = self._assess(rows, None)
        scale = len(self._unread) / len(rows)
        entities = self._peoples_entities + scale * plain.entities.sum()
        spare = _FOR_RECALL * (1 - (self._goal.precision or _USUAL_PRECISION)) * entities / scale
        added = (self._assess(rows, each).false_spans.sum() - plain.false_spans.sum() for each in _THRESHOLDS)
        return next((each for each, more in zip(_THRESHOLDS, added, strict=True) if more <= spare), None)

    def _peoples_names(self) -> evidence.Names:
        rows = np.array([row for row in self._read.tolist() if self._reading.whole[row]], dtype=np.int64)
        documents = self._pool.document_numbers
        rows = rows[np.bincount(documents)[documents[rows]] > 1]

        def in_tokens(row: int) -> list[Span]:
            tokens = self._pool[row].tokens
            spans = (
                Span(*tokens_touching(tokens, start, end), label) for start, end, label in self._reading.whole[row]
            )
            return [span for span in spans if span.start < span.end]

        return evidence.names_in(self._pool.words.take(rows), documents[rows], map(in_tokens, rows.tolist()))
