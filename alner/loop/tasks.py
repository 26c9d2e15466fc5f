"""One sample for several tasks on the same sentences (Tomanek 2010, chapter 9)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from alner.acquisition import Combined, Random, Utility
from alner.arrays import Floats
from alner.corpus import Words
from alner.errors import AlnerError, require_choice
from alner.loop.answers import Answer, Query
from alner.loop.learner import ActiveLearner
from alner.taggers import Model


class MultiTaskLearner:
    """A learner for each layer, all on the same pool, asked about the same sentences.

    Args:
        learners: By the name of their layer. Their pools must have the same sentences.
        rule: With `ranks`, a sentence's utility is the weighted sum of its ranks in each task. With `alternating`, the
            tasks take turns. The baselines are `first`, which selects for that task alone, and `random`.
        weights: One for each task. Under `alternating`, it is the number of rounds in the task's turn.
        tasks: Groups of layers' names whose utilities are summed. By default, each layer is a task.

    Raises:
        AlnerError: If the weights do not fit the tasks, or the pools differ.
    """

    def __init__(
        self,
        learners: Mapping[str, ActiveLearner],
        rule: str = "ranks",
        weights: Sequence[float] | None = None,
        tasks: Sequence[Sequence[str]] | None = None,
    ) -> None:
        require_choice("rule", rule, ("ranks", "alternating", "first", "random"))
        self.learners = dict(learners)
        self.rule = rule
        self._tasks = [[self.learners[name] for name in task] for task in tasks or [[name] for name in learners]]
        self._weights = [1.0] * len(self._tasks) if weights is None else list(weights)
        if len(self._weights) != len(self._tasks) or not (min(self._weights) >= 0 < sum(self._weights) < np.inf):
            raise AlnerError(f"`weights` is {weights}. Give {len(self._tasks)} numbers from 0, one for each task.")
        if rule == "alternating" and any(weight % 1 for weight in self._weights):
            raise AlnerError(f"`weights` is {weights}. For alternating they are rounds, so give whole numbers.")
        if len({tuple((s.id, s.text) for s in learner.pool) for learner in self.learners.values()}) > 1:
            raise AlnerError("The learners' pools differ. Make them from one corpus, with alner.corpus.join.")

    def propose(self, n: int, seconds: float | None = None) -> dict[str, list[Query]]:
        """For each layer, the queries for the same sentences. The arguments are as in `ActiveLearner.propose`."""
        for learner in self.learners.values():
            learner.engine.update()
        first, turns = self._tasks[0][0], np.cumsum(self._weights)
        turn = int(turns.searchsorted((first.round - 1) % turns[-1], side="right")) if self.rule == "alternating" else 0
        sums = [Combined([_LearnersUtility(learner) for learner in task], on="values") for task in self._tasks]
        utility: Utility = Combined(sums, "sum", self._weights, on="ranks") if self.rule == "ranks" else sums[turn]
        leader = self._tasks[turn][0].engine
        if self.rule == "random":
            utility = Random()
        elif not leader.selects_by_model:
            utility = leader.selector.utility
        ids = first.engine.within(leader.choose(n, utility), seconds)
        return {name: learner.pose(ids) for name, learner in self.learners.items()}

    def release(self, ids: Iterable[str]) -> None:
        """Give pending queries back to the pool, in every layer."""
        ids = [ids] if isinstance(ids, str) else list(ids)
        for learner in self.learners.values():
            learner.release(ids)

    def teach(self, answers: Mapping[str, Iterable[Answer]]) -> None:
        """Log the answers of each layer. If one is invalid, it raises `AlnerError`, and none is logged."""
        given = {layer: list(its_answers) for layer, its_answers in answers.items()}
        for layer, its_answers in given.items():
            require_choice("The layer", layer, self.learners)
            self.learners[layer].engine.entries(its_answers)
        for layer, its_answers in given.items():
            self.learners[layer].teach(its_answers)

    def fit(self) -> None:
        """Fit every layer's learner."""
        for learner in self.learners.values():
            learner.fit()


class _LearnersUtility(Utility):
    """A learner's utility on its own model, as a criterion of another learner.

    Tokens are summed unless it says otherwise, since several tasks are paid for by the sentence.
    """

    def __init__(self, learner: ActiveLearner) -> None:
        self._model = learner.engine.selector.model
        self._utility = learner.engine.selector.utility.preferring("sum")

    def __call__(self, model: Model, words: Words, rng: np.random.Generator) -> Floats:
        if not self._model.is_fitted:
            return np.zeros(len(words))
        self._model.prepare(words)
        return self._utility(self._model, words, rng)
