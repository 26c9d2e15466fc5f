"""What every tagger does, and what follows from that."""

from __future__ import annotations

import copy
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from alner.arrays import Floats, Ints
from alner.corpus import Corpus, Span, Tagset, Words
from alner.corpus.document import Kind, to_characters
from alner.corpus.schemes import PLAIN
from alner.corpus.segmentation import base_language
from alner.crf import Distribution
from alner.errors import AlnerError, require_choice
from alner.storage import Checkpoint, user_path
from alner.taggers.examples import Examples

MODEL_FILE = "model.json"
MODEL_VERSION = 1
CHUNK = 8192  # tokens

Progress = Callable[[int, int], None]
"""Is told how much is done, and of how much."""
Members = Iterator[Iterable[Distribution]]
"""For each chunk of some sentences, the posterior of each member. They are computed as they are read."""


class Model(ABC):
    """What a utility consults: a committee, or a tagger, which is a committee of one."""

    @property
    @abstractmethod
    def tagger(self) -> Tagger:
        """The one that is fitted on all the labels. Every member has its tags."""

    @abstractmethod
    def members(self, words: Words, rng: np.random.Generator) -> Members: ...

    @abstractmethod
    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        """Learn from all the examples so far, starting from the last fit, and set the tagger's `tagset`."""

    @abstractmethod
    def state(self) -> Checkpoint: ...

    @abstractmethod
    def restore(self, state: Checkpoint) -> None: ...

    @property
    def is_fitted(self) -> bool:
        return self.tagger.tagset is not None

    @property
    def gives_probabilities(self) -> bool:
        """If not, only the best paths and the margins of its posteriors mean anything."""
        return self.tagger is self or self.tagger.gives_probabilities

    def load_resources(self) -> None:  # noqa: B027
        """Fetch what is needed from outside, so that a failure comes before any long work."""

    def prepare(self, words: Words, progress: Progress | None = None) -> None:  # noqa: B027
        """Do and keep the work on these sentences that no fit will change."""


class Tagger(Model):
    """Fits on examples, and gives posteriors in chunks. Nothing above it knows how."""

    name: ClassVar[str]
    """Stands for the class in saved models. See `load_model`."""
    is_calibrated: ClassVar[bool] = False
    """Whether its marginals are near enough the truth to self-tag before any has been checked."""
    is_slow: ClassVar[bool] = False
    """Whether a new sentence costs it a pass of a neural network."""
    dropout_layers: ClassVar[tuple[str, ...]] = ()
    """Where `dropout_members` can apply dropout: `all`, `head`, or both."""

    def __init__(self, language: str = "en", *, scheme: str = "BIOES") -> None:
        require_choice("scheme", scheme, ("IOB2", "BIOES"))
        self.language, self.scheme = base_language(language), scheme
        self.tagset: Tagset | None = None
        """None until the first fit. Setting it to None makes the next fit start afresh."""

    @abstractmethod
    def posterior(self, words: Words) -> Distribution:
        """After a fit: the distribution of a few sentences' tags."""

    @abstractmethod
    def weights(self) -> dict[str, np.ndarray]:
        """All that was fitted."""

    @abstractmethod
    def set_weights(self, weights: dict[str, np.ndarray]) -> None: ...

    def settings(self) -> dict[str, Any]:
        """Constructor arguments, as JSON, that make a tagger fit to take this one's weights."""
        return {"language": self.language, "scheme": self.scheme}

    def posteriors(self, words: Words) -> Iterator[Distribution]:
        """A distribution for each of `words.chunks(CHUNK)`, so that any number of sentences fits in memory."""
        return map(self.posterior, words.chunks(CHUNK))

    @property
    def tagger(self) -> Tagger:
        return self

    def members(self, words: Words, rng: np.random.Generator) -> Members:
        return ([posterior] for posterior in self.posteriors(words))

    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        """For each seed, the posterior of a few sentences under dropout. `rate` is the head's, if not its own."""
        raise NotImplementedError

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        """[len(tokens), D] Vectors that point the same way for tokens that the tagger finds alike."""
        raise AlnerError(f"The tagger {self.name} gives no token vectors. Choose a selection that needs none: top.")

    def remembering(self) -> AbstractContextManager[None]:
        """Within this, and with no fit, a slow tagger may keep its work on sentences for the next call."""
        return nullcontext()

    def unfitted(self) -> Self:
        """Another of this kind. It shares this one's resources, so a fit must rebind what it changes."""
        other = copy.copy(self)
        other.tagset = None
        return other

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

    def label(self, corpus: Corpus, probabilities: bool = False) -> Corpus:
        """The corpus with predicted spans in place of its own; if asked, each has its `probability` in `details`."""
        found = list(self._found(corpus, probabilities and self.gives_probabilities))
        labelled = corpus.with_spans([spans for spans, _ in found])
        for sentence, (spans, chances) in zip(labelled, found, strict=True):
            for (start, end, label), chance in zip(spans, chances, strict=False):
                span = Span(start + sentence.start, end + sentence.start, label)
                sentence.document.details[span] = {"probability": round(min(chance, 1.0), 4)}
        labelled.kind = self.kind
        return labelled

    def spans(self, corpus: Corpus) -> list[list[Span]]:
        """Each sentence's predicted spans, counted from its start."""
        return [spans for spans, _ in self._found(corpus, False)]

    @property
    def kind(self) -> Kind:
        return "tags" if self.fitted_tagset.scheme == PLAIN else "spans"

    def _found(self, corpus: Corpus, probabilities: bool) -> Iterator[tuple[list[Span], list[float]]]:
        tagset, sentences = self.fitted_tagset, iter(corpus)
        pattern = cache(tagset.pattern)
        for posterior in self.posteriors(corpus.words):
            found = tagset.spans(posterior.best_path().numpy(force=True), posterior.offsets)
            placed = [(shift, span) for shift, own in zip(posterior.offsets, found, strict=False) for span in own]
            firsts = [shift + span.start for shift, span in placed] if probabilities else []
            patterns = [pattern(end - start, label) for _, (start, end, label) in placed[: len(firsts)]]
            chances = iter(posterior.span_probability(firsts, patterns).tolist())
            for spans, sentence in zip(found, sentences, strict=False):
                yield spans and to_characters(spans, sentence.tokens), list(islice(chances, len(spans)))

    def state(self) -> Checkpoint:
        tagset = asdict(self.fitted_tagset)
        return Checkpoint({"tagger": self.name, "settings": self.settings(), "tagset": tagset}, self.weights())

    def restore(self, state: Checkpoint) -> None:
        saved = state.values["tagger"], state.values["settings"].get("language", self.language)
        if saved != (self.name, self.language):
            raise AlnerError(f"The saved tagger is {saved[0]} for the language {saved[1]}. Use the same settings.")
        self.tagset = Tagset(**state.values["tagset"] | {"types": tuple(state.values["tagset"]["types"])})
        self.set_weights(state.own_arrays)

    def save(self, folder: str | Path) -> None:
        self.state().write(user_path(folder) / MODEL_FILE, MODEL_VERSION)


def dropout_mask(seed: int, size: int, rate: float) -> Floats:
    """[size] Factors for a head's inputs. One mask for all tokens makes a member the same model on every sentence."""
    return ((np.random.default_rng(seed).random(size) >= rate) / (1 - rate)).astype(np.float32)


def parameters_of(kind: type) -> dict[str, inspect.Parameter]:
    """Of a constructor, with those of its base classes that it passes `**options` on to."""
    own = dict(inspect.signature(kind, eval_str=True).parameters)
    return parameters_of(kind.__mro__[1]) | own if own.pop("options", None) else own
