"""From a model and the free sentences to a batch."""

import numpy as np

from alner.acquisition import Candidates, Random, Selection, Top, Utility
from alner.arrays import Ints
from alner.corpus import Words
from alner.errors import AlnerError
from alner.loop.shortlist import Shortlist
from alner.taggers import Committee, Model
from alner.taggers.committees import default_committee


class Selector:
    def __init__(self, model: Model, utility: Utility, selection: Selection, shortlist: Shortlist) -> None:
        if utility.needs_committee and not isinstance(model, Committee):
            model = default_committee(model.tagger)
        if utility.needs_probabilities and not model.gives_probabilities:
            raise AlnerError(
                f"{type(utility).__name__} needs probabilities, which an SVM does not give. Set acquisition=margin or "
                "acquisition=vote_entropy, or take svm out of model and committee.members."
            )
        self.model, self.utility, self.selection, self.shortlist = model, utility, selection, shortlist

    def __call__(
        self, pool: Words, free: Ints, asked: Ints, n: int, round_number: int, rng: np.random.Generator
    ) -> Ints:
        """Up to n of the `free` rows of the pool. Until there is a model, they are a random sample."""
        tagger = self.model.tagger
        utility = Random() if tagger.tagset is None else self.utility
        if not utility.uses_model:
            words = pool.take(free)
            return free[Top()(Candidates(words, utility(self.model, words, rng), tagger, pool.take(asked), rng), n)]
        rows = self.shortlist.draw(free, n, round_number, rng)
        words = pool.take(rows)
        self.model.prepare(words)
        with tagger.remembering():
            values = utility(self.model, words, rng) if self.selection.uses_utility else np.zeros(len(rows))
            chosen = rows[self.selection(Candidates(words, values, tagger, pool.take(asked), rng), n)]
        self.shortlist.note(rows, values)
        if len(chosen) == n or len(rows) == len(free):
            return chosen
        rest, asked = np.setdiff1d(free, rows), np.concatenate([asked, chosen])  # the shortlist was mostly duplicates
        return np.concatenate([chosen, self(pool, rest, asked, n - len(chosen), round_number, rng)])
