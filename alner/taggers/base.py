"""What every tagger does, and what follows from that."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Corpus, Span, Tagset, Words
from alner.corpus.document import to_characters
from alner.corpus.schemes import PLAIN
from alner.crf import Distribution
from alner.errors import AlnerError
from alner.storage import Bundle, user_path
from alner.taggers.examples import Examples

MODEL_FILE = "model.json"
MODEL_VERSION = 1

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much."""


class Tagger(ABC):
    """Fits on examples, and gives posteriors in chunks. Nothing above it knows how."""

    name: ClassVar[str]
    """Stands for the class in saved models. See `load_model`."""

    def __init__(self, language: str = "en") -> None:
        self.language = language
        self.tagset: Tagset | None = None
        """None until the first fit."""

    @abstractmethod
    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        """Learn from all the examples so far, starting from the last fit, and set `tagset`."""

    @abstractmethod
    def posteriors(self, words: Words) -> Iterator[Distribution]:
        """After a fit: distributions for successive runs of the sentences, each small enough to hold in memory."""

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Constructor arguments, as JSON, that make a tagger fit to take this one's weights."""

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """All that was fitted."""

    @abstractmethod
    def set_weights(self, weights: dict[str, np.ndarray]) -> None: ...

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        """[len(tokens), D] Vectors that point the same way for tokens that the tagger finds alike."""
        raise AlnerError(f"The tagger {self.name} gives no token vectors. Choose a selection that needs none: top.")

    def load_resources(self) -> None:  # noqa: B027
        """Fetch what the tagger needs from outside, so that a failure comes before any long work."""

    def prepare(self, words: Words, progress: Progress | None = None) -> None:  # noqa: B027
        """Do and keep the work on these sentences that no fit will change."""

    @property
    def fitted_tagset(self) -> Tagset:
        if self.tagset is None:
            raise AlnerError("The tagger has not been fitted. Teach some answers and call fit() first.")
        return self.tagset

    def predict(self, texts: Iterable[str]) -> list[list[Span]]:
        """The spans of each text, which may hold many sentences."""
        if isinstance(texts, str):
            raise AlnerError("predict takes a list of texts. For one text, write predict([text]).")
        return [list(document.spans) for document in self.label(Corpus.from_texts(texts, self.language)).documents]

    def label(self, corpus: Corpus) -> Corpus:
        """The corpus with predicted spans in place of its own."""
        labelled = corpus.with_spans(self.spans(corpus))
        labelled.kind = "tags" if self.fitted_tagset.scheme == PLAIN else "spans"
        return labelled

    def spans(self, corpus: Corpus) -> list[list[Span]]:
        """Each sentence's predicted spans, counted from its start."""
        tagset, found = self.fitted_tagset, []
        for posterior in self.posteriors(corpus.words):
            found += tagset.spans(posterior.best_path().numpy(force=True), posterior.offsets)
        return [spans and to_characters(spans, sentence.tokens) for sentence, spans in zip(corpus, found, strict=True)]

    def state(self) -> Bundle:
        tagset = {"types": self.fitted_tagset.types, "scheme": self.fitted_tagset.scheme}
        return Bundle({"tagger": self.name, "settings": self.settings(), "tagset": tagset}, self.weights())

    def restore(self, state: Bundle) -> None:
        saved = state.values["tagger"], state.values["settings"].get("language", self.language)
        if saved != (self.name, self.language):
            raise AlnerError(f"The saved tagger is {saved[0]} for the language {saved[1]}. Use the same settings.")
        self.tagset = Tagset(tuple(state.values["tagset"]["types"]), state.values["tagset"]["scheme"])
        self.set_weights(state.arrays)

    def save(self, folder: str | Path) -> None:
        self.state().write(user_path(folder) / MODEL_FILE, MODEL_VERSION)
