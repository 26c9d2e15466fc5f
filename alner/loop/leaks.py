"""What hints and an initial model know of the labels on which a model is scored, and how to keep that out of the score.

A model that was trained on a project's labels repeats them, and so does a list that was made from them. Scored on those
labels, whatever reads it looks perfect.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import bdtrc as binomial_tail

from alner.arrays import Bools, Ints
from alner.corpus import Corpus, Sentence, Span
from alner.corpus.document import to_characters
from alner.corpus.words import UNKNOWN_TEXT, hashes, text_keys
from alner.errors import counted
from alner.hints import Hint, Terms
from alner.hints.terms import name_of
from alner.policy import draws
from alner.taggers import Example, Examples

Marked = Sequence[tuple[Sentence, Sequence[Span]]]
"""Sentences, each with the spans that people gave."""

USUAL_REPEATS = 0.2
"""The share of a test set's sentences with spans that other text may have too, as forms and templates do."""
INITIAL = "the model to start from"
"""What an initial model is called among the hints."""

_REPEATS = 0.95  # the F1 from which a model is taken to have learnt the labels. People agree less with each other.
_FEWEST_SPANS = 30  # on which that is judged
_CHANCE = 1e-3  # below which a run of repeated labels is no accident
_NEARLY_ALL = 0.9  # of the test set's own names. A list that was made from them misses a few, which cut a token.
_STANDARD_ERRORS = 2  # by which a list's new names must be commoner in the scored sentences than in other text


@dataclass(frozen=True)
class Leaks:
    """What must be kept out of a score.

    Attributes:
        left_out: The ids of the scored sentences that count for nothing.
        left_out_for: The names of the hints that have learnt those.
        dropped: The names of the hints that have learnt most of the scored sentences. A twin of the model, which is
            fitted without them, is scored in its place.
        hidden: By a list's name, those of its names that it may owe to the scored sentences. The twin lacks them.
        unknown: The names of the models that count as having learnt every sentence, since they do not say which.
        is_presumed: Whether some hint only counts as having learnt labels, because it could have.
    """

    left_out: frozenset[str] = frozenset()
    left_out_for: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    hidden: Mapping[str, frozenset[str]] = field(default_factory=dict)
    unknown: tuple[str, ...] = ()
    is_presumed: bool = False

    @property
    def needs_twin(self) -> bool:
        """Whether the model itself knows too much to be scored."""
        return bool(self.dropped or self.hidden)

    @property
    def note(self) -> str:
        """What a reader of the score must be told, in full sentences. It is empty if nothing leaks."""
        notes = []
        learnt = "may have learnt" if self.unknown or self.is_presumed else "had learnt"
        if self.left_out:
            sentences = counted(len(self.left_out), "sentence")
            notes.append(f"The score leaves out {sentences} whose labels {_listed(self.left_out_for)} {learnt}.")
        if self.dropped:
            notes.append(f"The score is measured without {_listed(self.dropped)}, which {learnt} the scored labels.")
        if self.unknown:
            notes.append("An earlier release did not record what a model learnt. Fit it anew to have it counted.")
        for name, names in self.hidden.items():
            hidden = counted(len(names), "name")
            notes.append(f"The score is measured without {hidden} of {name} that only the scored sentences have.")
        return " ".join(notes)

    def twins_hints(self, hints: Iterable[Hint], trained_on: Marked = ()) -> list[Hint]:
        """The hints of a twin. It keeps a hidden name if it is `trained_on` a scored sentence that has it."""
        known = _marked_names(trained_on).keys()
        return [
            hint.hiding(self.hidden[hint.name] - known)
            if isinstance(hint, Terms) and hint.name in self.hidden
            else hint
            for hint in hints
            if hint.name not in self.dropped
        ]

    def twins_examples(self, examples: Examples) -> Examples:
        """The examples of a twin, in which no dropped model has had a say."""
        if not self.dropped:
            return examples
        return replace(examples, items=examples.peoples, initial=None if INITIAL in self.dropped else examples.initial)

    def gives_away(self, example: Example) -> bool:
        """Whether an example that the hints have labelled would teach a hidden name."""
        names = (name_of("".join(example.words[start:end])) for start, end, _ in example.spans)
        return any(name in hidden for name in names for hidden in self.hidden.values())


def with_own_spans(sentences: Iterable[Sentence]) -> Marked:
    """Labelled sentences in the form that `find_leaks` takes."""
    return [(sentence, sentence.spans) for sentence in sentences]


def find_leaks(hints: Sequence[Hint], scored: Marked, others: Marked, unlabelled: Corpus, has_twin: bool) -> Leaks:
    """Find what the hints know of some sentences' labels.

    Args:
        hints: All that the model learns from besides people's labels. An initial model is among them as `INITIAL`.
        scored: The sentences on which it is scored, in the order in which they were labelled.
        others: The other labelled sentences.
        unlabelled: A random sample of the other text, which may be empty.
        has_twin: Whether a second model can be fitted, to be scored in its place.
    """
    if not scored:
        return Leaks()
    lists = [hint for hint in hints if isinstance(hint, Terms)]
    hidden = {terms.name: names for terms in lists if (names := _owed_names(terms, scored, others, unlabelled))}
    learnt = {hint.name: _has_learnt(hint, scored) for hint in hints if not isinstance(hint, Terms)}
    dropped = tuple(name for name, flags in learnt.items() if has_twin and flags.mean() > 0.5)
    kept = {name: flags for name, flags in learnt.items() if name not in dropped and flags.any()}
    left_out = frozenset(scored[row][0].id for flags in kept.values() for row in np.flatnonzero(flags).tolist())
    unknown = tuple(hint.name for hint in hints if _may_know_any_text(hint))
    return Leaks(left_out, tuple(kept), dropped, hidden, unknown, any(hint.is_origin_presumed for hint in hints))


def is_made_from(hint: Hint, test: Corpus, pool: Corpus) -> bool:
    """Whether a hint shows that it was made from the labels of a simulation's test set.

    A list without sources does so by having nearly every name that the test set marks and the pool does not.
    """
    scored = with_own_spans(sentence for sentence in test if sentence.spans)
    if not scored:
        return False
    if hint.learnt_from is not None and not _may_know_any_text(hint):
        return bool(_has_learnt(hint, scored).mean() > USUAL_REPEATS)
    if not isinstance(hint, Terms):
        return bool(_repeated(hint, scored).mean() > USUAL_REPEATS)
    own = _marked_names(scored).keys() - _marked_names(with_own_spans(pool)).keys()
    listed = own.intersection(name for sentence, _ in scored for name in hint.names_in(sentence))
    return len(listed) >= max(_FEWEST_SPANS, _NEARLY_ALL * len(own))


def _has_learnt(hint: Hint, scored: Marked) -> Bools:
    """For each sentence, whether the hint has learnt its labels, or may have."""
    if hint.learnt_from is None:
        return _repeated(hint, scored)
    if _may_know_any_text(hint):
        return np.ones(len(scored), dtype=bool)
    return np.isin(text_keys(sentence.text for sentence, _ in scored), hint.learnt_from)


def _may_know_any_text(hint: Hint) -> bool:
    """One of alner's own models is mostly made from a project's labels, so it gets no benefit of the doubt."""
    return hint.learnt_from is not None and UNKNOWN_TEXT in hint.learnt_from


def _repeated(hint: Hint, scored: Marked) -> Bools:
    """The sentences whose labels a hint gives away that it has learnt, by repeating them.

    Those are the ones that were labelled before it was made, or the ones of a file that was added later.
    """
    sentences = Corpus([sentence.alone() for sentence, _ in scored])
    hint.consult(sentences)
    counts = []
    for (sentence, spans), found in zip(scored, hint.spans_in(sentences.words), strict=True):
        wanted = {span for span in spans if hint.types is None or span.label in hint.types}
        its = set(to_characters(found or (), sentence.tokens))
        counts.append((0, 0) if found is None else (len(wanted & its), len(wanted) + len(its)))
    return _repeated_at_first(np.array(counts)) | _repeated_later(np.array(counts))


def _repeated_at_first(counts: Ints) -> Bools:
    """The longest start with an F1 of `_REPEATS`. A row has a sentence's right spans, and its found and wanted ones."""
    hits, totals = np.cumsum(counts, axis=0).T
    repeated = np.flatnonzero((hits >= _FEWEST_SPANS) & (2 * hits >= _REPEATS * totals))
    return np.arange(len(counts)) <= repeated.max(initial=-1)


def _repeated_later(counts: Ints) -> Bools:
    """The run that most exceeds an F1 of `_REPEATS`, unless F1 on the other sentences makes such a run likely."""
    surplus = np.cumsum([0, *(2 * counts[:, 0] - _REPEATS * counts[:, 1])])
    end = int(np.argmax(surplus - np.minimum.accumulate(surplus)))
    start = int(np.argmin(surplus[: end + 1]))
    is_in_run = (np.arange(len(counts)) >= start) & (np.arange(len(counts)) < end)
    hits, total = counts[is_in_run].sum(axis=0)
    other_hits, other_total = counts[~is_in_run].sum(axis=0)
    chance = binomial_tail(hits - 1, (total + 1) // 2, (2 * other_hits + 1) / (other_total + 2))
    return is_in_run & (hits >= _FEWEST_SPANS and len(counts) * chance < _CHANCE)


def _owed_names(terms: Terms, scored: Marked, others: Marked, unlabelled: Corpus) -> frozenset[str]:
    """The names of a list that only the scored sentences mark, as far as it may have them from those.

    An exported list says where it has each name from. Any other is judged by how often it finds a name that no other
    sentence marks. A list from elsewhere does so as often in unlabelled text as in the scored sentences, and one from
    the labels never does. So a share of such names is hidden, which makes the two rates equal.
    """
    in_scored, in_others = _marked_names(scored), _marked_names(others)
    matches = [name for sentence, _ in scored for name in terms.names_in(sentence)]
    new = {name for name in matches if name in in_scored and name not in in_others}
    scored_keys = set(text_keys(sentence.text for sentence, _ in scored).tolist())
    owed = {name for name in new if name in terms.sources and scored_keys.issuperset(terms.sources[name])}
    if not (unknown := sorted(new - terms.sources.keys())):
        return frozenset(owed)
    elsewhere = (name for sentence in unlabelled for name in terms.names_in(sentence))
    rate = sum(name not in in_scored and name not in in_others for name in elsewhere) / max(unlabelled.words.size, 1)
    expected = rate * sum(len(sentence) for sentence, _ in scored)
    found = sum(in_scored[name] <= 1 and name not in in_others for name in matches)
    if expected and found <= expected + _STANDARD_ERRORS * expected**0.5:
        return frozenset(owed)
    order = np.argsort(draws.priorities(hashes(unknown), 0, "hidden names"), kind="stable")
    kept = round(len(unknown) * expected / max(found, 1))
    return frozenset(owed.union(unknown[place] for place in order[kept:]))


def _marked_names(marked: Marked) -> Counter[str]:
    """How many of the sentences mark each name."""
    names = ({name_of(sentence.text[start:end]) for start, end, _ in spans} for sentence, spans in marked)
    return Counter(name for own in names for name in own)


def _listed(names: Collection[str]) -> str:
    return " and ".join(name if name == INITIAL else f"the hint {name}" for name in names)
