"""From a model and the free sentences to a batch."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from alner.acquisition import Balance, Candidates, Cost, Experience, Margin, Random, Selection, Top, Utility
from alner.acquisition.compatibility import require_compatible
from alner.arrays import Floats, Ints
from alner.errors import AlnerError
from alner.hints import Hint
from alner.loop.shortlist import Batch, Shortlist
from alner.storage import Checkpoint
from alner.taggers import Committee, Examples, Model, Tagger
from alner.taggers.committees import default_committee


class Selector:
    """Composes a strategy from its parts, and fits the models that it needs."""

    def __init__(
        self, model: Model, utility: Utility, selection: Selection, shortlist: Shortlist, cost: Cost, balance: Balance
    ) -> None:
        if utility.needs_committee and selection.uses_utility and not isinstance(model, Committee):
            model = default_committee(model.tagger)
        require_compatible(model, utility, selection)
        if not selection.uses_utility and (cost.wraps_utility or balance.wraps_utility):
            raise AlnerError(
                f"{type(selection).__name__} uses no utility, so it minds no cost or boost. Set `selection` to diverse."
            )
        self.model = model
        self.shortlist = shortlist
        self.cost = cost
        self.balance = balance
        self.utility = cost.wrap(balance.wrap(utility)) if utility.uses_model else utility
        self._plain_utility = cost.wrap(Margin())
        self.selection = balance.wrap_selection(selection)
        self.tagger = model.tagger.unfitted() if balance.selects_apart else model.tagger
        """The one that has learnt every type, from which the student is made."""
        self.before_scoring: Callable[[Ints], None] = lambda rows: None
        """Is told the pool's rows that are about to be scored."""
        self._scored: tuple[Ints, Floats] = np.empty(0, dtype=np.int64), np.empty(0)  # for the last batch

    @property
    def is_ready(self) -> bool:
        """Whether every model that selection needs is fitted."""
        return all(model.is_fitted for model in self._models.values())

    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        """Fit every model. Without examples, none is fitted afterwards."""
        if not examples.items:
            for model in self._models.values():
                model.reset()
            return
        for_selector = self.balance.for_selector(examples)
        self.model.fit(for_selector, rng)
        if self.utility.uses_model:
            self.shortlist.fit(self.model.tagger, for_selector, rng)
        if self.balance.selects_apart:
            self.tagger.fit(self.balance.for_tagger(examples), rng)

    def take_weights(self, tagger: Tagger) -> None:
        """Go on from the weights of a fitted tagger of the same kind. A committee's members wait for the next fit."""
        for model in self._models.values():
            model.tagger.restore(tagger.state())

    def use_hints(self, hints: Sequence[Hint]) -> None:
        """Have the models read these hints, where they can."""
        for model in self._models.values():
            model.use_hints(hints)

    def use_encoder(self, name: str) -> None:
        """Have the models go over to another of their candidates."""
        for model in self._models.values():
            model.use_encoder(name)

    def prefer(self, aggregate: str) -> None:
        """Have the utilities use this aggregate over tokens, unless they were given one."""
        self.utility = self.utility.preferring(aggregate)
        self._plain_utility = self._plain_utility.preferring(aggregate)

    def update(self, experience: Experience) -> None:
        """Before a batch: tell the cost model and the utility what has been answered."""
        self.cost.update(experience)
        if self.is_ready:
            for utility in (self.utility, self._plain_utility):
                utility.update(replace(experience, seconds=self.cost.prices))

    def __call__(self, batch: Batch, rng: np.random.Generator, utility: Utility | None = None) -> Ints:
        """The batch's rows, which until there is a model are a random sample. No later batch depends on this call."""
        utility = (utility or self.utility) if self.is_ready else Random()
        if not utility.uses_model:
            words = batch.pool.take(batch.free)
            values = utility(self.model, words, rng)
            candidates = Candidates(words, values, self.model.tagger, batch.pool.take(batch.asked), rng)
            return batch.free[Top()(candidates, batch.n)]
        parts = []
        while batch.n and len(batch.free):  # more than once if the shortlist was mostly duplicates
            drawn = self.shortlist.draw(batch, rng)
            rows, first_values = self._screened(batch, drawn, utility, rng)
            values, chosen = self._select(batch, rows, utility, rng)
            parts.append((drawn, values if first_values is None else first_values, chosen))
            batch = batch.after(rows, chosen)
        rows, values, chosen = map(np.concatenate, zip(*parts, strict=True))
        self._scored = rows, values
        return chosen

    def note_asked(self, rows: Ints) -> None:
        """Once a sentence that was scored for the last batch is asked, the shortlist remembers that batch's scores."""
        if np.isin(rows, self._scored[0]).any():
            self.shortlist.note(*self._scored)
            self._scored = self._scored[0][:0], self._scored[1][:0]

    def state(self) -> Checkpoint:
        """The fitted models, and what the shortlist remembers."""
        fitted = {name: model.state() for name, model in self._models.items() if model.tagger.is_fitted}
        scored = dict(zip(("scored rows", "scores"), self._scored, strict=True))
        return Checkpoint({}, scored).with_parts(fitted | {"shortlist": self.shortlist.state()})

    def restore(self, state: Checkpoint) -> None:
        """Take up what `state` gave."""
        for name, model in self._models.items():
            if saved := state.part(name):
                model.restore(saved)
        if shortlist := state.part("shortlist"):
            self.shortlist.restore(shortlist)
        if "scores" in state.arrays:
            self._scored = state.arrays["scored rows"], state.arrays["scores"]

    def _screened(
        self, batch: Batch, rows: Ints, utility: Utility, rng: np.random.Generator
    ) -> tuple[Ints, Floats | None]:
        """Those of the rows that are worth a dear model's time, and the scores that picked them, if any did.

        Those come from one plain pass of its cheapest part, and are margins if the utility needs a committee. A balance
        looks for rare types, which that pass would leave out.
        """
        most = self.model.most_candidates(batch.n)
        can_screen = self.selection.uses_utility and (utility.needs_committee or utility.is_per_sentence)
        if most is None or len(rows) <= most or not can_screen or self.balance.method:
            return rows, None
        if utility.needs_committee:
            utility = self._plain_utility
        words = batch.pool.take(rows)
        quick = self.model.tagger.linear_crf or self.model.tagger
        self.before_scoring(rows)
        quick.prepare(words)
        values = np.mean([utility(view, words, rng) for view in quick.span_views], axis=0)
        best = Candidates(words, values, quick, batch.pool.take(batch.asked), rng).distinct()[:most]
        return (np.sort(rows[best]) if len(best) else rows[:most]), values

    def _select(self, batch: Batch, rows: Ints, utility: Utility, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The utility of those rows, and the ones that are chosen."""
        words, tagger = batch.pool.take(rows), self.model.tagger
        self.before_scoring(rows)
        self.model.prepare(words)
        with tagger.remembering():
            by_view = [utility(view, words, rng) for view in self.model.span_views if self.selection.uses_utility]
            values = np.mean(by_view, axis=0) if by_view else np.zeros(len(rows))
            candidates = Candidates(words, values, tagger, batch.pool.take(batch.asked), rng)
            return values, rows[self.selection(candidates, batch.n)]

    @property
    def _models(self) -> dict[str, Model]:
        return {"model": self.model, "kept": self.tagger} if self.balance.selects_apart else {"model": self.model}
