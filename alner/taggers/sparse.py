"""The base of the taggers that read the sparse features of words."""

from alner.arrays import Floats, Ints
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.taggers.base import Tagger
from alner.taggers.features import WordFeatures


class SparseTagger(Tagger):
    """The base of the taggers that read the sparse features of words."""

    uses_weights = True

    def __init__(self, language: str = AUTO, *, scheme: str = "BIOES") -> None:
        super().__init__(language, scheme=scheme)
        self._features = WordFeatures(self.language)

    def shared_resources(self) -> list[object]:
        return [self._features]

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        return self._features.sketches(words, tokens)

    def _change_language(self, language: str) -> None:
        super()._change_language(language)
        self._features = WordFeatures(language)
