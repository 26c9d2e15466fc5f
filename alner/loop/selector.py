"""From a model and the free sentences to a batch."""

from dataclasses import replace

import numpy as np

from alner.acquisition import Balance, Candidates, Cost, Experience, Random, Selection, Top, Utility
from alner.arrays import Ints
from alner.errors import AlnerError
from alner.loop.shortlist import Batch, Shortlist
from alner.storage import Checkpoint
from alner.taggers import Committee, Examples, Model
from alner.taggers.committees import default_committee


class Selector:
    """Composes a strategy from its parts, and fits the models that it needs."""

    def __init__(
        self, model: Model, utility: Utility, selection: Selection, shortlist: Shortlist, cost: Cost, balance: Balance
    ) -> None:
        if utility.needs_committee and selection.uses_utility and not isinstance(model, Committee):
            model = default_committee(model.tagger)
        if utility.needs_probabilities and not model.gives_probabilities:
            raise AlnerError(
                f"{type(utility).__name__} needs probabilities, which an SVM does not give. Set acquisition=margin or "
                "acquisition=vote_entropy, or take svm out of model and committee.members."
            )
        if not selection.uses_utility and (cost.method != "blind" or balance.method == "boost"):
            raise AlnerError(
                f"{type(selection).__name__} uses no utility, so it minds no cost or boost. Set selection=diverse."
            )
        self.model, self.shortlist, self.cost, self.balance = model, shortlist, cost, balance
        self.utility = cost.minded_by(balance.minded_by(utility)) if utility.uses_model else utility
        self.selection = balance.kept_by(selection)
        self.tagger = model.tagger.unfitted() if balance.selects_apart else model.tagger
        """The one that is scored and kept."""

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        if not examples.items:
            self.tagger.tagset = self.model.tagger.tagset = None
            return
        self.model.fit(for_selector := self.balance.for_selector(examples), rng)
        if self.utility.uses_model:
            self.shortlist.fit(self.model.tagger, for_selector, rng)
        if self.balance.selects_apart:
            self.tagger.fit(self.balance.for_tagger(examples), rng)

    def update(self, experience: Experience) -> None:
        self.cost.update(experience)
        if self._is_ready:
            self.utility.update(replace(experience, seconds=self.cost.seconds))

    def __call__(self, batch: Batch, rng: np.random.Generator, utility: Utility | None = None) -> Ints:
        """The batch's rows. Until there is a model, they are a random sample."""
        (pool, free, asked, n, round_number), tagger = batch, self.model.tagger
        utility = (utility or self.utility) if self._is_ready else Random()
        if not utility.uses_model:
            words = pool.take(free)
            return free[Top()(Candidates(words, utility(self.model, words, rng), tagger, pool.take(asked), rng), n)]
        rows = self.shortlist.draw(batch, rng)
        words = pool.take(rows)
        self.model.prepare(words)
        with tagger.remembering():
            values = utility(self.model, words, rng) if self.selection.uses_utility else np.zeros(len(rows))
            chosen = rows[self.selection(Candidates(words, values, tagger, pool.take(asked), rng), n)]
        self.shortlist.note(rows, values)
        if len(chosen) == n or len(rows) == len(free):
            return chosen
        rest = Batch(pool, free[~np.isin(free, rows)], np.concatenate([asked, chosen]), n - len(chosen), round_number)
        return np.concatenate([chosen, self(rest, rng, utility)])  # the shortlist was mostly duplicates

    def state(self) -> Checkpoint:
        fitted = {name: model.state() for name, model in self._models.items() if model.tagger.is_fitted}
        return Checkpoint({}).with_parts(fitted | {"shortlist": self.shortlist.state()})

    def restore(self, state: Checkpoint) -> None:
        for name, model in self._models.items():
            if saved := state.part(name):
                model.restore(saved)
        if shortlist := state.part("shortlist"):
            self.shortlist.restore(shortlist)

    @property
    def _models(self) -> dict[str, Model]:
        return {"model": self.model, "kept": self.tagger} if self.balance.selects_apart else {"model": self.model}

    @property
    def _is_ready(self) -> bool:
        return all(model.is_fitted for model in self._models.values())
