"""One sample for several tasks on the same sentences (Tomanek 2010, chapter 9)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from alner.acquisition import Combined, Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.errors import AlnerError, require_choice
from alner.loop.answers import Answer, Query
from alner.loop.learner import ActiveLearner
from alner.taggers import Model


class MultiTaskLearner:
    """A learner for each layer, all on the same pool, asked about the same sentences.

    `tasks` groups the layers; by default each is a task. With the rule `ranks`, a sentence's utility is the weighted
    sum of its ranks in each task. With `alternating`, the tasks take turns, and a weight is the rounds in a turn.
    """

    def __init__(
        self,
        learners: Mapping[str, ActiveLearner],
        rule: str = "ranks",
        weights: Sequence[float] | None = None,
        tasks: Sequence[Sequence[str]] | None = None,
    ) -> None:
        require_choice("tasks.rule", rule, ("ranks", "alternating"))
        self.learners, self.rule = dict(learners), rule
        self._tasks = [[self.learners[name] for name in task] for task in tasks or [[name] for name in learners]]
        self._weights = [1.0] * len(self._tasks) if weights is None else list(weights)
        if len(self._weights) != len(self._tasks) or not (min(self._weights) >= 0 < sum(self._weights) < np.inf):
            raise AlnerError(f"tasks.weights is {weights}. Give {len(self._tasks)} numbers from 0, one for each task.")
        if rule == "alternating" and any(weight % 1 for weight in self._weights):
            raise AlnerError(f"tasks.weights is {weights}. For alternating they are rounds, so give whole numbers.")
        if len({tuple((s.id, s.text) for s in learner.pool) for learner in self.learners.values()}) > 1:
            raise AlnerError("The learners' pools differ. Make them from one corpus, with alner.corpus.join.")

    def propose(self, n: int, seconds: float | None = None) -> dict[str, list[Query]]:
        """For each layer, the queries for the same sentences."""
        tasks, weights = self._tasks, self._weights
        if self.rule == "alternating":
            turns = np.cumsum(weights)
            tasks, weights = [tasks[turns.searchsorted((tasks[0][0].round - 1) % turns[-1], side="right")]], [1.0]
        for learner in self.learners.values():
            learner.update()
        leader, sums = tasks[0][0], [Combined([_Own(learner) for learner in task], on="values") for task in tasks]
        utility = Combined(sums, "sum", weights, on="ranks") if len(sums) > 1 else sums[0]
        ids = leader.choose(n, seconds, utility if leader.selector.utility.uses_model else None)
        return {name: learner.pose(ids) for name, learner in self.learners.items()}

    def release(self, ids: Iterable[str]) -> None:
        ids = [ids] if isinstance(ids, str) else list(ids)
        for learner in self.learners.values():
            learner.release(ids)

    def teach(self, answers: Mapping[str, Iterable[Answer]]) -> None:
        for layer in answers:
            require_choice("The layer", layer, self.learners)
        for layer, its_answers in answers.items():
            self.learners[layer].teach(its_answers)

    def fit(self) -> None:
        for learner in self.learners.values():
            learner.fit()


class _Own(Utility):
    """A learner's utility on its own model, as a criterion of another learner.

    Tokens are summed unless it says otherwise, since several tasks are paid for by the sentence.
    """

    def __init__(self, learner: ActiveLearner) -> None:
        self._model, self._utility = learner.selector.model, learner.selector.utility.preferring("sum")

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        if not self._model.is_fitted:
            return np.zeros(len(words))
        self._model.prepare(words)
        return self._utility(self._model, words, rng)
