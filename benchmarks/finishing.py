"""Finishing a collection: the time that it saves, whether its certificates hold, and its speed. It takes two hours."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import alner
from alner import ActiveLearner, Corpus, Goal
from alner.acquisition.timing import modelled_seconds
from alner.corpus import Words
from alner.corpus.files.format import Output, formats
from alner.corpus.writing import write_output
from alner.crf import Distribution
from alner.loop import SimulatedOracle
from alner.metrics.spans import scores_by_measure
from alner.settings import build_simulation, compose, splits_for
from alner.taggers import FeatureCRF
from benchmarks.common import arguments, run
from benchmarks.pools import MILLION, pool
from benchmarks.tables import row, table

SEEDS = range(5)
GOALS = {
    "NCBI disease, exact 0.95": ("ncbi_disease/train.tsv", "finish.recall=0.95"),
    "MEDDOCAN, masked 0.98, precision 0.9": (
        "meddocan/dev",
        "finish.recall=0.98 finish.measure=masked finish.precision=0.9",
    ),
    "NCBI disease, exact 0.98": ("ncbi_disease/train.tsv", "finish.recall=0.98"),
    "LINNAEUS, exact 0.95": ("linnaeus/train.tsv", "finish.recall=0.95"),
}

TRIALS = 40  # for each corpus and model
TRIED = {
    "NCBI disease, exact 0.9": ("ncbi_disease/train.tsv", Goal(0.9)),
    "wikigold, exact 0.9": ("wikigold/wikigold.conll.txt", Goal(0.9)),
    "LINNAEUS, exact 0.8": ("linnaeus/train.tsv", Goal(0.8)),
    "MEDDOCAN, masked 0.95": ("meddocan/dev", Goal(0.95, measure="masked")),
}
TRIED_SENTENCES = 2000


class Overconfident(FeatureCRF):
    """A badly calibrated model, which expects a small part of the errors that it makes."""

    def posteriors(self, words: Words) -> Iterator[Distribution]:
        return (posterior.favouring(4 * posterior.emissions) for posterior in super().posteriors(words))


def savings(corpora: Path) -> None:
    """Whole runs with the default settings. The forecast is the first one after a tenth of the run's time."""
    headings = "share of that", "its range", "true recall", "true precision", "samples", "forecasts that hold"
    table("goal", "hours by hand", *headings)
    for title, (file, goal) in GOALS.items():
        runs = [_run([f"data.train={corpora / file}", *goal.split(), f"seed={seed}"]) for seed in SEEDS]
        by_hand, shares, recalls, precisions, samples, holds = np.array(runs).T
        ranges = f"{shares.min():.0%} to {shares.max():.0%}"
        means = f"{recalls.mean():.3f}", f"{precisions.mean():.3f}", f"{samples.mean():.1f}"
        row(title, f"{by_hand[0]:.1f}", f"{shares.mean():.0%}", ranges, *means, f"{holds.sum():.0f} of {len(runs)}")


def _run(overrides: list[str]) -> tuple[float, ...]:
    settings = compose(overrides)
    splits = splits_for(settings)
    simulation = build_simulation(settings, splits)
    *_, last = curve = list(simulation.rounds())
    by_hand = sum(modelled_seconds(len(sentence), len(sentence.spans)) for sentence in splits.train)
    early = next(point for point in curve if point["seconds"] >= last["seconds"] / 10)
    holds = early["hours_left_low"] <= (last["seconds"] - early["seconds"]) / 3600 <= early["hours_left_high"]
    samples = len(simulation.learner.engine.certificate()["samples"])
    figures = by_hand / 3600, last["seconds"] / by_hand, last["recall"], last["precision"], samples, holds
    print(overrides, figures, early, file=sys.stderr)
    return figures


def validity(corpora: Path) -> None:
    """Each trial finishes other random sentences with `feature_crf`, and compares its certificate with the truth."""
    headings = "with a sample", "with several", "true recall under the goal", "either bound too high"
    table("goal", "model", "trials", *headings)
    totals = np.zeros(4, dtype=int)
    for title, (file, goal) in TRIED.items():
        corpus = alner.read(corpora / file)
        for name, model in {"as it is": FeatureCRF, "overconfident": Overconfident}.items():
            counts = np.sum([_trial(corpus, goal, model(), seed) for seed in range(TRIALS)], axis=0)
            row(title, name, TRIALS, *counts)
            totals += counts
    row("all", "", 2 * TRIALS * len(TRIED), *totals)


def _trial(corpus: Corpus, goal: Goal, tagger: FeatureCRF, seed: int) -> tuple[bool, ...]:
    rows = np.random.default_rng(seed).permutation(len(corpus))[:TRIED_SENTENCES]
    gold = corpus.with_documents([sentence.alone() for sentence in corpus.take(rows)])
    learner = ActiveLearner(gold, tagger=tagger, self_training=False, goal=goal, seed=seed)
    oracle, engine = SimulatedOracle(gold), learner.engine
    while queries := learner.propose(10 if engine.is_sampling else 100):  # a sample is looked at often
        learner.teach(oracle(queries))
        if not engine.is_sampling or len(learner.log) % 100 == 0:
            learner.refit(finish=False)
    certificate = engine.certificate()
    pairs = zip(gold.documents, learner.finished(), strict=True)
    true = scores_by_measure(((own.text, own.spans, found.spans) for own, found in pairs), goal.measure)
    is_too_high = true.recall < certificate["recall"] or true.precision < certificate["precision"]
    return (
        certificate["collection"]["unread"] > 0,
        len(certificate["samples"]) > 1,
        true.recall < goal.recall,
        is_too_high,
    )


def scale(corpora: Path) -> None:
    """`feature_crf` on the pools of `benchmarks.pools`. A round is a fit and a batch of 100."""
    headings = "the round that freezes (s)", "a round of the sample (s)", "export (s)", "memory that it adds (MB)"
    table("sentences", "a round of reading (s)", *headings)
    for size in (MILLION // 10, MILLION):
        code = f"from benchmarks.finishing import measure; measure({str(pool(corpora, size))!r})"
        figures = json.loads(subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True).stdout)
        row(f"{size:,}", *(f"{figure:.1f}" for figure in figures))


def measure(path: str) -> None:
    """In a process of its own, for its memory."""
    gold = alner.read(path)
    learner = ActiveLearner(gold, tagger=FeatureCRF(), self_training=False, goal=Goal(0.8))
    oracle, engine = SimulatedOracle(gold), learner.engine
    times: dict[Any, list[float]] = {(False, False): [], (False, True): [], (True, True): [], (True, False): []}
    queries = learner.propose(100)
    while queries and len(times[True, True]) < 2:
        learner.teach(oracle(queries))
        was_sampling, started = engine.is_sampling, time.perf_counter()
        learner.refit(finish=False)
        queries = learner.propose(100)
        times[was_sampling, engine.is_sampling].append(time.perf_counter() - started)
    before = most = _resident()

    def watched() -> Iterator[alner.Document]:
        nonlocal most
        for count, document in enumerate(learner.finished()):
            most = most if count % 1000 else max(most, _resident())
            yield document

    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        write_output(Output(Path(folder, "all.jsonl"), watched(), "spans", gold.language, "IOB2"), formats()["jsonl"])
    rounds = np.median(times[False, False]), times[False, True][0], np.median(times[True, True])
    print(json.dumps([*rounds, time.perf_counter() - started, (most - before) / 1e6]))


def _resident() -> int:
    """The bytes that this process has in memory now, on Linux."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


if __name__ == "__main__":
    run(arguments(__doc__), savings, validity, scale)
