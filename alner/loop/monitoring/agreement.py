"""A committee's agreement on the selected sentences and on a validation set (Tomanek and Hahn 2008)."""

import numpy as np

from alner.acquisition import VoteEntropy
from alner.analysis import Point
from alner.corpus import Words
from alner.corpus.schemes import OUTSIDE
from alner.metrics.agreement import kappa
from alner.storage import Checkpoint
from alner.taggers import Committee, Examples, MCDropout, Model, Tagger
from alner.taggers.committees import default_committee


class Agreement:
    """By the committee that selects, or else by one of its own around the tagger."""

    def __init__(self, selecting: Model, tagger: Tagger) -> None:
        self._tagger = tagger
        self._has_own_committee = not isinstance(selecting, Committee)
        self._committee = _affordable(selecting) if isinstance(selecting, Committee) else _own_committee(tagger)
        self._selected: list[float] = []  # since the last fit
        self._tags: list[str] = []  # of the last model, on the validation set

    def note_selected(self, words: Words, rng: np.random.Generator) -> None:
        """Measure the agreement on sentences that the model chose, for the next reading."""
        if len(words) and self._committee.is_fitted:
            self._selected += self._of(words, rng).tolist()

    def after_fit(self, examples: Examples, validation: Words, rng: np.random.Generator) -> Point:
        """`sa` is the last committee's, on what it chose; `vsa` and `kappa` are the new one's."""
        point = {"sa": float(np.mean(self._selected))} if self._selected else {}
        self._selected = []
        if not self._tagger.is_fitted or not len(validation):
            return point
        if self._has_own_committee:
            self._follow_the_tagger()
            self._committee.fit_members(examples, rng)
        self._committee.prepare(validation)
        with self._tagger.remembering():
            return point | self._stability(validation) | {"vsa": float(self._of(validation, rng).mean())}

    def forget_tags(self) -> None:
        """The validation set has changed, so the next model's tags cannot be compared with the last one's."""
        self._tags = []

    def state(self) -> Checkpoint:
        """What the next reading needs, to be saved."""
        members = self._committee.members_state() if self._has_own_committee else {}
        return Checkpoint({"selected": self._selected.copy(), "tags": self._tags}).with_parts(members)

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        self._selected = state.values["selected"]
        self._tags = state.values["tags"]
        if self._has_own_committee:
            self._follow_the_tagger()
            self._committee.restore_members(state)

    def _follow_the_tagger(self) -> None:
        """Its members read what the tagger reads."""
        self._committee.use_hints(self._tagger.hints)
        if encoder := self._tagger.pretrained_encoder():
            self._committee.use_encoder(encoder.name)

    def _stability(self, validation: Words) -> Point:
        """Cohen's kappa between this model's types on the validation set and the last one's, if there is one."""
        paths = np.concatenate([p.best_path().numpy(force=True) for p in self._tagger.posteriors(validation)])
        tags = np.array([tag.label or OUTSIDE for tag in self._tagger.fitted_tagset.tags])[paths]
        before, self._tags = np.array(self._tags), tags.tolist()
        if not len(before) or not (marked := (tags != OUTSIDE) | (before != OUTSIDE)).any():
            return {}
        # As many tokens that both leave out as either marks: all of them would swamp the rest.
        kept = marked | (np.cumsum(~marked) <= marked.sum())
        return {"kappa": kappa(tags[kept], before[kept])}

    def _of(self, words: Words, rng: np.random.Generator) -> np.ndarray:
        """Each sentence's agreement: 1 - its vote entropy over the greatest possible."""
        outcomes = min(self._committee.size, len(self._committee.tagger.fitted_tagset))
        return 1 - VoteEntropy("mean")(self._committee, words, rng) / np.log(max(outcomes, 2))


def _affordable(selecting: Committee) -> Committee:
    """Passes through a transformer's tuned layers would take longer on the validation set than the rest of a round."""
    if isinstance(selecting, MCDropout) and selecting.layers == "all" and selecting.tagger.linear_crf:
        return MCDropout(selecting.tagger, selecting.passes, "head", selecting.rate)
    return selecting


def _own_committee(tagger: Tagger) -> Committee:
    """Readings are taken in every round, so the passes of a transformer share all of its encoder."""
    is_transformer = "all" in tagger.dropout_layers and tagger.pretrained_encoder()
    return MCDropout(tagger, layers="head") if is_transformer else default_committee(tagger)
