"""A linear CRF that learns with static word vectors, and then needs none.

A word's static vector is what a frozen encoder makes of that word alone. It tells a student that an unseen word is like
those it has seen. A linear model's use of it is a fixed score for each word, so in the end that score is added to the
word's sparse weights, and the vectors are dropped.
"""

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.taggers.encoders.static import MAX_WORDS, Lexicon, principal_components, whitened
from alner.taggers.examples import Examples
from alner.taggers.features import SLOTS, rows_of
from alner.taggers.linear import products
from alner.taggers.linear.crf import FeatureCRF, Standardisation
from alner.taggers.linear.frozen import FrozenTransformerCRF
from alner.taggers.linear.model import LinearModel

_COMPONENTS = 256  # principal components that a vector keeps
_OF_NEIGHBOURS = 96  # of a vector's first numbers, which the tokens beside it read too
_TEACHERS_SAY = 4.0  # the deviation of the teacher's scores in a vector, where a component's is 1
_NORM = 4.0
_MISS_MARGIN = 1.0  # a student misses more than its teacher does


def lexicon_of(teacher: FrozenTransformerCRF, text: Words) -> Lexicon:
    """Encode the commonest words that the encoder knows whole, as far as they are spelt with the text's characters.

    A vector starts with the teacher's own scores for the word, and goes on with its whitened principal components.
    """
    characters = set("".join(text.compact().vocabulary).lower())
    known = [word for word in teacher.encoder.whole_words() if characters.issuperset(word.lower())][:MAX_WORDS]
    if len(known) < 2:
        return Lexicon([], np.zeros((0, 0), dtype=np.float32))
    alone = Words.of([word] for word in known)
    teacher.prepare(alone)
    vectors = teacher.token_vectors(alone, np.arange(len(known)))
    vectors -= vectors.mean(0)
    teachers_scores = _TEACHERS_SAY * whitened(vectors @ teacher.weights()["dense"].T)
    return Lexicon.of(known, np.hstack([teachers_scores, principal_components(vectors, _COMPONENTS)]))


def fit_student(student: FeatureCRF, lexicon: Lexicon, examples: Examples, rng: np.random.Generator) -> None:
    """Give a tagger the fit that one with its language, scheme and hints gets by reading the lexicon too."""
    reader = _LexiconReader(student.language, scheme=student.scheme, transitions=student.transitions)
    reader.use_hints(student.hints)
    reader.read(lexicon)
    reader.fit(examples, rng)
    for view in reader.span_views:
        assert isinstance(view, _LexiconReader)
        view.fold()
    student.restore(reader.state())


class _LexiconReader(FeatureCRF):
    """A token's vector is the start of its left neighbour's static one, its own, and the start of the right one's."""

    vector_norm = _NORM

    def read(self, lexicon: Lexicon) -> None:
        self.miss_margin = _MISS_MARGIN
        self._rows = {word: row for row, word in enumerate(lexicon.words)}
        with_unknown = np.pad(lexicon.vectors, ((0, 1), (0, 0)))
        self._table = (with_unknown.view(np.uint32) >> 16).astype(np.uint16)  # bfloat16

    def shared_resources(self) -> list[object]:
        return [*super().shared_resources(), self._rows, self._table]

    def fold(self) -> None:
        """Move what the vectors say of each word into its sparse weights, in lower case, title case and capitals."""
        model, weights = self._model, self._weights
        table = products.widened(self._table)
        shared = table[:, :_OF_NEIGHBOURS]
        left, own, right = np.split(weights.dense * model.scale, [shared.shape[1], shared.shape[1] + table.shape[1]], 1)
        scores = np.hstack([shared @ left.T, table @ own.T, shared @ right.T])
        spellings = {form: row for word, row in self._rows.items() for form in (word, word.title(), word.upper())}
        keys = self._features.keys(list(spellings))[:, SLOTS.index("word")]
        nothing = np.zeros(0, dtype=np.float32)
        self._model = LinearModel(model.tagset, np.union1d(model.features, keys), nothing, nothing)
        self._flat = self._model.carried_over(model, weights._replace(dense=weights.dense[:, :0]))
        self._weights.sparse[rows_of(keys, self._model.features)] += scores[list(spellings.values())]

    def _standardisation(self, vectors: Ints, token_weights: Floats) -> Standardisation:
        """No mean is taken off, since a word without a vector must have no score from it."""
        mean, deviation = products.mean_and_deviation(vectors, token_weights)
        length = max(float(np.sqrt((mean**2 + deviation**2).sum())), 1e-6)
        return np.zeros(len(mean), dtype=np.float32), np.full(len(mean), _NORM / length, dtype=np.float32)

    def _vectors(self, words: Words) -> Ints:
        rows = np.array([self._rows.get(word.lower(), -1) for word in words.vocabulary])[words.ids]
        left, right = np.roll(rows, 1), np.roll(rows, -1)
        left[words.offsets[:-1]] = right[words.offsets[1:] - 1] = -1
        shared = self._table[:, :_OF_NEIGHBOURS]
        return np.hstack([shared[left], self._table[rows], shared[right]])
