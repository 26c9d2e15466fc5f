"""Committees: several opinions on a sentence, given one at a time. Each wraps the tagger that is scored and saved."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from alner import registry
from alner.arrays import Ints
from alner.corpus import Words
from alner.corpus.language import AUTO
from alner.crf import Distribution
from alner.errors import AlnerError, require_at_least, require_choice, require_share
from alner.storage import Checkpoint
from alner.taggers.arguments import parameters_of
from alner.taggers.base import Tagger
from alner.taggers.encoders.pretrained import default_encoder
from alner.taggers.examples import Examples
from alner.taggers.model import CHUNK, Members, Model, Progress

_FEWEST_CANDIDATES = 100


class Committee(Model):
    """A tagger together with further ones, whose opinions a utility can compare. A subclass fills `taggers`.

    Args:
        tagger: The one that is fitted on all the labels, and is scored and saved.
    """

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self.taggers: list[Tagger] = []
        """Those that are fitted besides the wrapped one."""
        self.share = 1.0
        """Of the labelled sentences, on which each of those is fitted."""

    @property
    def tagger(self) -> Tagger:
        return self._tagger

    @property
    def size(self) -> int:
        """The number of opinions that it gives on a sentence."""
        return len(self.taggers)

    @property
    def span_views(self) -> Sequence[Model]:
        if (inner := self.tagger.inner_view) is None:
            return [self]
        other = copy.copy(self)
        other._tagger = inner
        other.taggers = [tagger.span_views[-1] for tagger in self.taggers]
        return [self, other]

    @property
    def is_fitted(self) -> bool:
        return all(tagger.is_fitted for tagger in self._all_taggers())

    def members(self, words: Words, rng: np.random.Generator) -> Members:
        streams = [tagger.posteriors(words) for tagger in self.taggers]
        return (map(next, streams) for _ in words.chunks(CHUNK))

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        if not self.tagger.is_fitted:
            for tagger in self.taggers:
                tagger.reset()
        self.tagger.fit(examples, rng)
        self.fit_members(examples, rng)

    def fit_members(self, examples: Examples, rng: np.random.Generator) -> None:
        """Fit each member on its own share of the examples, and leave the wrapped tagger as it is."""
        examples = examples.with_positive_weight()
        size = max(1, round(self.share * len(examples.items)))
        for number, tagger in enumerate(self.taggers):
            tagger.fit(examples.take(np.sort(_shuffled(examples.words.keys, number)[:size])), rng)

    def load_resources(self) -> None:
        for tagger in self._all_taggers():
            tagger.load_resources()

    def prepare(self, words: Words, progress: Progress | None = None) -> None:
        for tagger in self._all_taggers():
            tagger.prepare(words, progress)

    def state(self) -> Checkpoint:
        return self.tagger.state().with_parts(self.members_state())

    def members_state(self) -> dict[str, Checkpoint]:
        """Return each fitted member's state by name, for `restore_members`."""
        return {f"member {number}": tagger.state() for number, tagger in enumerate(self.taggers) if self.is_fitted}

    def restore(self, state: Checkpoint) -> None:
        self.restore_members(state)
        self.tagger.restore(state)

    def restore_members(self, state: Checkpoint) -> None:
        """From a tagger's state alone, the members wait for the next fit."""
        members = [state.part(f"member {number}") for number in range(len(self.taggers))]
        if None in members and any(members):
            raise AlnerError("The saved model has a smaller committee than this one. Use the same settings.")
        for tagger, member in zip(self.taggers, filter(None, members), strict=False):
            tagger.restore(member)

    def _all_taggers(self) -> list[Tagger]:
        return [self.tagger, *self.taggers]


class Bagging(Committee):
    """Taggers of one kind, each fitted on (size - 1) / size of the labelled sentences (Tomanek 2010).

    Args:
        tagger: The tagger to wrap. The members are unfitted copies of it.
        size: The number of members, from 2.

    Examples:
        >>> ActiveLearner(pool, tagger=Bagging(FeatureCRF(), size=5), utility=VoteEntropy())
    """

    def __init__(self, tagger: Tagger, size: int = 3) -> None:
        super().__init__(tagger)
        require_at_least("size", size, 2)
        self.taggers = [tagger.unfitted() for _ in range(size)]
        self.share = (size - 1) / size


class Heterogeneous(Committee):
    """Different taggers, each fitted on a share of the sentences as in bagging (Tomanek 2010, 7.4).

    Args:
        tagger: The tagger to wrap.
        members: Two or more taggers, or their names. A named one has the wrapped tagger's settings if it is of its
            kind, and otherwise its own defaults and the wrapped tagger's encoder. The default is `feature_crf`,
            `maxent`, `naive_bayes` and `hmm`.
        device: Where the named members run.

    Raises:
        AlnerError: If a name is unknown, or the members' tag schemes differ.
    """

    def __init__(self, tagger: Tagger, members: list[Any] | None = None, device: str = "auto") -> None:
        super().__init__(tagger)
        members = ["feature_crf", "maxent", "naive_bayes", "hmm"] if members is None else members
        require_at_least("The number of `members`", len(members), 2)
        self.taggers = [member if isinstance(member, Tagger) else self._named(member, device) for member in members]
        self.share = (len(members) - 1) / len(members)
        if any(member.scheme != tagger.scheme for member in self.taggers):
            raise AlnerError(f"All `members` need the model's scheme, {tagger.scheme}, to vote on its tags.")

    @property
    def gives_probabilities(self) -> bool:
        return all(tagger.gives_probabilities for tagger in self.taggers)

    def _named(self, name: str, device: str) -> Tagger:
        if name == self.tagger.name:
            return self.tagger.unfitted()
        kind = registry.taggers.named(name, "One of `members`")
        language = AUTO if self.tagger.awaits_language else self.tagger.language
        shared = {"language": language, "device": device, "scheme": self.tagger.scheme}
        encoder = getattr(self.tagger, "encoder", None)
        if encoder and encoder.name != default_encoder(self.tagger.language):  # which may yet change with the language
            shared["encoder"] = encoder.name
        return kind(**{key: shared[key] for key in shared.keys() & parameters_of(kind).keys()})


class MCDropout(Committee):
    """The tagger itself, run several times under dropout (Gal and Ghahramani 2016). It needs no further fits.

    Args:
        tagger: The tagger to wrap.
        passes: The number of members, from 2.
        layers: `all`, or `head`, which reuses one pass of the encoder. The default is the most that the tagger has.
        rate: The dropout before the head. The default is the tagger's own.
        candidates: With dropout in all layers, or for `transformer_crf`, one plain pass picks so many sentences for
            each of a batch, and at least 100, and the committee scores only those. None lets it score all.

    Raises:
        AlnerError: If the tagger has no dropout, or none in those layers.
    """

    def __init__(
        self,
        tagger: Tagger,
        passes: int = 10,
        layers: str | None = None,
        rate: float | None = None,
        candidates: float | None = 2.0,
    ) -> None:
        super().__init__(tagger)
        if not tagger.dropout_layers:
            raise AlnerError(
                f"The tagger {tagger.name} has no dropout. Set `committee` to bagging, or choose another tagger."
            )
        self.passes = passes
        self.layers = layers or tagger.dropout_layers[0]
        self.rate = rate
        self.candidates = candidates
        require_at_least("candidates", candidates, 1)
        require_choice(f"For {tagger.name}, `layers`", self.layers, tagger.dropout_layers)
        require_at_least("passes", passes, 2)
        require_at_least(
            "`rate`, or else the dropout of the tagger,",
            getattr(tagger, "dropout", None) if rate is None else rate,
            0.001,
        )
        require_share("rate", rate)

    @property
    def size(self) -> int:
        return self.passes

    def most_candidates(self, batch_size: int) -> int | None:
        is_dear = self.layers == "all" or self.tagger.most_candidates(batch_size) is not None
        if self.candidates is None or not is_dear:
            return None
        return max(round(self.candidates * batch_size), _FEWEST_CANDIDATES)

    def members(self, words: Words, rng: np.random.Generator) -> Iterator[Iterator[Distribution]]:
        seeds = rng.integers(1 << 62, size=self.passes)
        return (self.tagger.dropout_members(chunk, seeds, self.layers, self.rate) for chunk in words.chunks(CHUNK))


def default_committee(tagger: Tagger) -> Committee:
    """Dropout where a fit is dear, and bagging where it is cheap."""
    return MCDropout(tagger) if "all" in tagger.dropout_layers else Bagging(tagger)


def _shuffled(keys: Ints, member: int) -> Ints:
    """The rows in a member's own order. It follows from their words, so a warm start meets much the same sample."""
    return np.argsort(keys * (np.random.default_rng(member).integers(1 << 62) | 1), kind="stable")
