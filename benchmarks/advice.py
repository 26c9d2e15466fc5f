"""The advice of a web project, judged by what twice the labels then gave. It takes about an hour.

Each run is `experiment=project` up to 1,500 sentences, or the end of the pool. It then goes on in large batches to
twice as many, so that the gain from doubling is known at every reading.
"""

import json
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alner.loop.monitoring import advice
from alner.loop.monitoring.stopping import in_batches
from alner.settings import build_simulation, load_splits
from benchmarks.common import SEEDS, arguments, dev_files, files, run, without_self_training
from benchmarks.tables import row, table

CORPORA = ("wikigold", "ncbi_disease", "wnut17", "ewt", "linnaeus")
TAGGERS = ("feature_crf", "frozen_transformer_crf")
ADVISED, LARGE_BATCH = 1500, 300  # sentences
MAX_CHANGES, WORTH_IT, NOT_WORTH_IT = 3, 0.04, 0.015


def measured(corpora: Path, name: str, tagger: str, seed: int) -> dict:
    """One run: the monitor's readings, the sentences left at each, and the true F1 by the number of sentences."""
    data = files(corpora, name, "test.iob2", "dev.iob2") if name == "ewt" else dev_files(corpora, name)
    loop = ["experiment=project", "loop.refit_every=20", f"loop.budget={ADVISED}", "loop.budget_unit=sentences"]
    settings = without_self_training([*data, *loop, f"model={tagger}", f"seed={seed}"])
    splits = load_splits(settings.data)
    simulation = build_simulation(settings, splits)
    learner, left, truth = simulation.learner, [], []
    learner.tagger.prepare(splits.test.words)
    for point in simulation.rounds():
        left.append(learner.remaining)
        truth.append((learner.engine.labelled_count, point["f1"]))
    history = learner.monitor.history.copy()
    learner.hold_out(validation=[])
    while learner.engine.labelled_count < 2 * ADVISED and (queries := learner.propose(LARGE_BATCH)):
        learner.teach(simulation.oracle(queries))
        learner.fit()
        truth.append((learner.engine.labelled_count, simulation.test(learner.tagger).f1))
    return {"history": history, "left": left, "truth": truth}


def kept_run(corpora: Path, kept: Path, name: str, tagger: str, seed: int) -> dict:
    if not (path := kept / f"{name}-{tagger}-{seed}.json").exists():
        kept.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measured(corpora, name, tagger, seed)))
    return json.loads(path.read_text())


class Judged(NamedTuple):
    changes: int
    gain_missed: float
    """The most that doubling the labels added at a reading that said to slow down or stop."""
    flat_readings: list[bool]
    """For each reading at which doubling was not worth it, whether the advice said so."""
    errors: list[float]
    """Of the forecasts."""


def judged(found: dict) -> Judged:
    """If the pool ends before twice the labels, the gain is that of all of it."""
    readings = in_batches(found["history"])
    verdicts = advice.verdicts(readings, selects=True)
    sizes = np.array([point["sentences"] for point in readings])
    gains = _smoothed_f1(found["truth"], 2 * sizes) - _smoothed_f1(found["truth"], sizes)
    forecasts = [advice.gain_from_doubling(readings[:end]) for end in range(1, len(readings) + 1)]
    is_warned = np.array(verdicts) != "go on"
    ends_as_done = found["left"][-1] == 0
    return Judged(
        len(list(groupby(verdicts))) - 1 + ends_as_done,
        gains[is_warned].max(initial=0),
        is_warned[gains < NOT_WORTH_IT].tolist(),
        [abs(forecast - gain) for forecast, gain in zip(forecasts, gains, strict=True) if forecast is not None],
    )


def _smoothed_f1(truth: list[tuple[int, float]], sizes: np.ndarray) -> np.ndarray:
    """F1 wobbles from fit to fit, so it is averaged over 5% of the labels to either side."""
    return np.mean([np.interp(factor * sizes, *zip(*truth, strict=True)) for factor in (0.95, 1, 1.05)], axis=0)


def verdicts(corpora: Path, kept: Path) -> None:
    warned = f"readings with a gain under {NOT_WORTH_IT} that say so"
    table(
        "corpus", "tagger", "good runs", "changes", "most gain after a warning", warned, "the forecast's median error"
    )
    every: list[Judged] = []
    for name in CORPORA:
        for tagger in TAGGERS:
            runs = [judged(kept_run(corpora, kept, name, tagger, seed)) for seed in SEEDS]
            row(name, f"`{tagger}`", *_cells(runs))
            every += runs
    row("all", "", *_cells(every))


def _cells(runs: list[Judged]) -> list[str]:
    good = sum(each.changes <= MAX_CHANGES and each.gain_missed <= WORTH_IT for each in runs)
    changes = [each.changes for each in runs]
    flat = [is_warned for each in runs for is_warned in each.flat_readings]
    return [
        f"{good} of {len(runs)}",
        f"{min(changes)} to {max(changes)}",
        f"{max(each.gain_missed for each in runs):.3f}",
        f"{sum(flat)} of {len(flat)}",
        f"{np.median([error for each in runs for error in each.errors]):.3f}",
    ]


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--kept", type=Path, default=Path("outputs/advice"), help="the folder for finished runs")
    run(parser, verdicts)
