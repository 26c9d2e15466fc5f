"""A committee's agreement on the selected sentences and on a validation set (Tomanek and Hahn 2008)."""

import numpy as np

from alner.acquisition import VoteEntropy
from alner.analysis import Point
from alner.corpus import Words
from alner.corpus.schemes import OUTSIDE
from alner.metrics.agreement import kappa
from alner.storage import Checkpoint
from alner.taggers import Committee, Examples, Model, Tagger
from alner.taggers.committees import default_committee


class Agreement:
    """By the committee that selects, or else by one of its own around the tagger."""

    def __init__(self, selecting: Model, tagger: Tagger) -> None:
        self._tagger, self._is_own = tagger, not isinstance(selecting, Committee)
        self._committee = selecting if isinstance(selecting, Committee) else default_committee(tagger)
        self._selected: list[float] = []  # since the last fit
        self._tags: list[str] = []  # of the last model, on the validation set

    def note_selected(self, words: Words, rng: np.random.Generator) -> None:
        if len(words) and self._committee.is_fitted:
            self._selected += self._of(words, rng).tolist()

    def after_fit(self, examples: Examples, validation: Words, rng: np.random.Generator) -> Point:
        """`sa` is the last committee's, on what it chose; `vsa` and `kappa` are the new one's."""
        point = {"sa": float(np.mean(self._selected))} if self._selected else {}
        self._selected = []
        if not self._tagger.is_fitted or not len(validation):
            return point
        if self._is_own:
            self._committee.fit_members(examples, rng)
        self._committee.prepare(validation)
        paths = np.concatenate([p.best_path().numpy(force=True) for p in self._tagger.posteriors(validation)])
        tags = np.array([tag.label or OUTSIDE for tag in self._tagger.fitted_tagset.tags])[paths]
        if self._tags and (marked := (tags != OUTSIDE) | (np.array(self._tags) != OUTSIDE)).any():
            # As many tokens that both leave out as either marks: all of them would swamp the rest.
            kept = marked | (np.cumsum(~marked) <= marked.sum())
            point["kappa"] = kappa(tags[kept], np.array(self._tags)[kept])
        self._tags = tags.tolist()
        return point | {"vsa": float(self._of(validation, rng).mean())}

    def state(self) -> Checkpoint:
        members = self._committee.members_state() if self._is_own else {}
        return Checkpoint({"selected": self._selected.copy(), "tags": self._tags}).with_parts(members)

    def restore(self, state: Checkpoint) -> None:
        self._selected, self._tags = state.values["selected"], state.values["tags"]
        if self._is_own:
            self._committee.restore_members(state)

    def _of(self, words: Words, rng: np.random.Generator) -> np.ndarray:
        """[S] 1 - vote entropy over its maximum."""
        most = min(self._committee.size, len(self._committee.tagger.fitted_tagset))
        return 1 - VoteEntropy("mean")(self._committee, words, rng) / np.log(max(most, 2))
