"""Whether the estimate holds when a hint or an initial model comes from the same labels. It takes half an hour."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import alner
from alner.hints import Predictions, Predictor, Terms
from alner.loop import Evaluator
from alner.taggers import FrozenTransformerCRF
from benchmarks.audit import TRIALS, labelled_project
from benchmarks.common import arguments, run
from benchmarks.comparing import difference
from benchmarks.tables import row, table

FILES = {"NCBI disease": "ncbi_disease/train.tsv", "wikigold": "wikigold/wikigold.conll.txt"}
SENTENCES = 1680  # of each file, which is all of wikigold

Help = dict[str, Any]
"""The `hints` and the `initial` model."""


def estimate(corpora: Path) -> None:
    """The audit's estimate, as a project's page shows it.

    Each trial splits the sentences anew into a pool, a test set, and other text for a list from elsewhere.
    """
    table("corpus", "given", "intervals that hold", "F1 on new text", "score less that")
    tagger = FrozenTransformerCRF()
    for title, file in FILES.items():
        corpus = alner.read(corpora / file)
        corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[:SENTENCES])
        results = defaultdict(list)
        for seed in range(TRIALS):
            rows = np.random.default_rng(seed).permutation(len(corpus))
            pool, test, elsewhere = map(corpus.take, np.split(rows, [720, 1440]))
            project = labelled_project(pool, tagger, seed)
            for case, given in _cases(project, elsewhere):
                results[case].append(_estimate(project, given, Evaluator(test)))
        for case, trials in results.items():
            value, low, high, true = np.array(trials).T
            holds = f"{np.sum((low <= true) & (true <= high))} of {TRIALS}"
            row(title, case, holds, f"{true.mean():.3f}", difference(value, true))


def _cases(project: alner.ActiveLearner, elsewhere: alner.Corpus) -> Iterator[tuple[str, Help]]:
    own = project.tagger
    yield "nothing", {}
    yield "its own model as a hint", {"hints": [Predictor(own)]}
    yield "its own model to start from", {"initial": own}
    yield "its own model's predictions", {"hints": [Predictions(own.label(project.pool))]}
    yield "its own names", {"hints": [_names_in(project.labelled())]}
    yield "names from other text", {"hints": [_names_in(elsewhere)]}


def _names_in(labelled: alner.Corpus) -> Terms:
    return Terms({sentence.text[start:end]: label for sentence in labelled for start, end, label in sentence.spans})


def _estimate(project: alner.ActiveLearner, given: Help, evaluator: Evaluator) -> tuple[float, ...]:
    options = {"tagger": project.tagger.unfitted(), "seed": project.seed, "hints": given.get("hints", ())}
    learner = alner.ActiveLearner(project.pool, train_on_audit=True, **options)
    learner.teach(entry.answer for entry in project.log)
    if "initial" in given:
        learner.start_from(given["initial"])
    else:
        learner.refit()
    return *learner.monitor.estimate.f1, evaluator(learner.tagger).f1


if __name__ == "__main__":
    run(arguments(__doc__), estimate)
