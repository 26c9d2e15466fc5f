"""The learnt cost model against a flat rate, on measured annotation times of paragraphs that it has not seen."""

import csv
from pathlib import Path

import numpy as np

from alner.acquisition.timing import TimeModel, Timing
from benchmarks.common import arguments, run
from benchmarks.tables import row, table

FOLDS = 5


def flat_rate(timings: list[Timing]) -> float:
    """The seconds a token with the least absolute error: a weighted median."""
    rates, tokens = np.array([(t.seconds / t.tokens, t.tokens) for t in timings]).T
    return float(np.quantile(rates, 0.5, weights=tokens, method="inverted_cdf"))


def errors(seen: list[Timing], unseen: list[Timing]) -> dict[str, np.ndarray]:
    model, truth = TimeModel.fitted(seen), np.array([t.seconds for t in unseen])
    density = sum(t.entities for t in seen) / sum(t.tokens for t in seen)
    predictions = {
        "a flat rate a token": flat_rate(seen) * np.array([t.tokens for t in unseen]),
        "the formula, which was fitted on these paragraphs": [
            TimeModel().seconds(t.tokens, t.entities) for t in unseen
        ],
        "learnt, given the annotator and the true number of entities": [
            model.seconds(t.tokens, t.entities, t.annotator) for t in unseen
        ],
        "learnt, with the entities guessed from the length": [
            model.seconds(t.tokens, density * t.tokens, t.annotator) for t in unseen
        ],
        "learnt, for an unknown annotator": [model.seconds(t.tokens, t.entities) for t in unseen],
    }
    return {name: abs(truth - seconds) for name, seconds in predictions.items()}


def against_a_flat_rate(times: Path) -> None:
    with times.open() as file:
        rows = list(csv.DictReader(file))
    timings = [
        Timing(*[int(r["tokens"])] * 2, int(r["gold_entities"]), float(r["seconds"]), r["annotator"]) for r in rows
    ]
    names, paragraphs = np.unique([r["paragraph"] for r in rows], return_inverse=True)
    folds = np.random.default_rng(0).permutation(len(names))[paragraphs] % FOLDS
    found = [errors(*([timings[i] for i in np.flatnonzero(p)] for p in (folds != k, folds == k))) for k in range(FOLDS)]
    means = {name: np.concatenate([fold[name] for fold in found]).mean() for name in found[0]}
    table("prediction", "mean absolute error (s)", "below the flat rate's")
    for name, error in means.items():
        row(name, f"{error:.1f}", f"{1 - error / next(iter(means.values())):.0%}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--times", type=Path, default=Path("../shared/timing/paragraph_times.csv"))
    run(parser, against_a_flat_rate)
