"""How often the audit's 95% interval holds the true F1, when its labels are trained on. It takes about ten minutes."""

from pathlib import Path

import numpy as np

import alner
from alner.loop import Evaluator, SimulatedOracle
from alner.taggers import FrozenTransformerCRF
from benchmarks.common import arguments, run
from benchmarks.comparing import difference
from benchmarks.tables import row, table

FILES = {
    "NCBI disease": "ncbi_disease/train.tsv",
    "wikigold": "wikigold/wikigold.conll.txt",
    "WNUT-17": "wnut17/train.conll",
}
TRIALS = 20
AUDIT, BATCH, BATCHES = 80, 60, 4  # sentences, so that a quarter is the audit's, as in a project


def coverage(corpora: Path) -> None:
    """Each trial splits a file's sentences anew into a pool and a test set of the same size."""
    table("corpus", "intervals that hold", "mean width", "estimate less true F1", "F1 gained from the audit's labels")
    tagger = FrozenTransformerCRF()
    for title, file in FILES.items():
        corpus = alner.read(corpora / file)
        trials = np.array([_trial(corpus, tagger, seed) for seed in range(TRIALS)])
        estimate, low, high, true, without = trials.T
        holds = f"{np.sum((low <= true) & (true <= high))} of {TRIALS}"
        row(title, holds, f"{np.mean(high - low):.2f}", difference(estimate, true), difference(true, without))


def labelled_project(pool: alner.Corpus, tagger: FrozenTransformerCRF, seed: int) -> alner.ActiveLearner:
    """A learner that has been given its batches and its audit as a project is."""
    oracle = SimulatedOracle(pool)
    learner = alner.ActiveLearner(pool, tagger=tagger.unfitted(), seed=seed, train_on_audit=True)
    learner.draw_holdouts(AUDIT)
    for _ in range(BATCHES):
        learner.teach(oracle(learner.propose_audit(AUDIT // BATCHES) + learner.propose(BATCH)))
        learner.refit(finish=False)
    learner.finish()
    return learner


def _trial(corpus: alner.Corpus, tagger: FrozenTransformerCRF, seed: int) -> tuple[float, ...]:
    """The estimate and its interval, the true F1, and that of a model with the same labels but for the audit's."""
    pool, test = map(corpus.take, np.array_split(np.random.default_rng(seed).permutation(len(corpus)), 2))
    evaluator = Evaluator(test)
    learner = labelled_project(pool, tagger, seed)
    plain = alner.ActiveLearner(pool, tagger=tagger.unfitted(), seed=seed)
    plain.teach(entry.answer for entry in learner.log)
    plain.refit()
    return *learner.monitor.estimate.f1, evaluator(learner.tagger).f1, evaluator(plain.tagger).f1


if __name__ == "__main__":
    run(arguments(__doc__), coverage)
