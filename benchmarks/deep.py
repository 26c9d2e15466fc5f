"""The neural taggers and committees. All of it takes about two hours on one core."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from alner.analysis import cost_for
from alner.analysis.comparison import value_at
from alner.settings import build_simulation, compose, load_splits
from benchmarks import releases
from benchmarks.common import DEV_CORPORA, SEEDS, arguments, curves, dev_files, files, run, test_files
from benchmarks.comparing import call_with, code_of, difference
from benchmarks.learning import strategies
from benchmarks.pools import pool
from benchmarks.tables import row, table

TRANSFORMER, BILSTM = "model=transformer_crf", "model=bilstm_crf"
SELECTIONS = {
    "random": ["acquisition=random", "loop.batch_size=100", "loop.budget=20000"],
    "margin": ["loop.budget=12500"],
    "MC dropout": ["acquisition=bald", "loop.budget=12500"],
}
_COMPARED_AT = (2500, 5000, 7500, 10_000, 12_500)  # tokens
_TARGETS_AT = (10_000, 20_000)  # tokens of random sampling


def same_labels(corpora: Path) -> None:
    """Each tagger is fitted once, on the same random sentences of about 10,000 tokens."""
    pairs = {"transformer_crf": ([TRANSFORMER], []), "bilstm_crf": ([BILSTM], [BILSTM, "model.vectors=null"])}
    table("corpus", "tagger", "F1", "F1 of the tagger that it is compared with", "difference (95% interval)")
    for corpus in DEV_CORPORA:
        data = test_files(corpora, corpus)
        size = round(10_000 / load_splits(compose(data).data).train.words.lengths.mean())
        for name, both in pairs.items():
            own, other = ([_f1([*data, *each, f"loop.seed_size={size}"], seed) for seed in SEEDS] for each in both)
            row(corpus, f"`{name}`", f"{np.mean(own):.3f}", f"{np.mean(other):.3f}", difference(own, other))


def all_labels(corpora: Path) -> None:
    table("corpus", "F1 of `transformer_crf`", "F1 of the default tagger")
    for corpus in DEV_CORPORA:
        data = [*test_files(corpora, corpus), "loop=passive"]
        row(corpus, *(f"{_f1([*data, *tagger], 0):.3f}" for tagger in ([TRANSFORMER], [])))


def transformer_committee(corpora: Path) -> None:
    _selections([*dev_files(corpora, "ncbi_disease"), TRANSFORMER])


def bilstm_committee(corpora: Path) -> None:
    _selections([*dev_files(corpora, "ncbi_disease"), BILSTM])


def bagging(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    variants = ["acquisition=vote_entropy loop.budget=20000", "acquisition=random loop.budget=50000"]
    strategies([*data, "model=feature_crf", "loop.monitor=false"], variants, 0.70)


def times(corpora: Path, against: str | None) -> None:
    data = files(corpora, "ncbi_disease")
    table("code", "fit (s)", "select (s)", "round (s)")
    for name, code in {"today": releases.ROOT, **({against: code_of(against)} if against else {})}.items():
        fit, select = call_with(code, "benchmarks.deep:timed_round", data)
        row(name, f"{fit:.0f}", f"{select:.0f}", f"{fit + select:.0f}")


def timed_round(data: Sequence[str]) -> tuple[float, float]:
    """The seconds of selecting 50 of 1,000 candidates by dropout, and of the fit that then passes 12,000 tokens."""
    settings = compose([*data, TRANSFORMER, "acquisition=bald", "loop.subsample=1000", "loop.monitor=false"])
    simulation = build_simulation(settings, load_splits(settings.data))
    learner = simulation.learner
    selecting = (learner.engine if hasattr(learner, "engine") else learner).selector.model.tagger
    selecting.prepare(learner.pool.words)
    usual = selecting.training
    selecting.training = replace(usual, epochs=1, min_steps=1)  # the round's time does not depend on this fit
    learner.teach(simulation.oracle(learner.propose(420)))
    learner.fit()
    selecting.training = usual
    select = _seconds(lambda: learner.teach(simulation.oracle(learner.propose(50))))
    return _seconds(learner.fit), select


def whole_run(corpora: Path) -> None:
    """From the command's start to its end, with an empty cache."""
    table("wall time (s)", "peak resident memory (GB)")
    with tempfile.TemporaryDirectory() as folder:
        settings = [TRANSFORMER, "acquisition=bald", "loop.budget=10000", f"model.cache_dir={folder}/cache"]
        command = [sys.executable, "-m", "alner.train", *files(corpora, "ncbi_disease"), *settings]
        started = time.perf_counter()
        process = subprocess.Popen([*command, f"output_dir={folder}/run"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("The run failed.")
        row(f"{time.perf_counter() - started:.0f}", f"{usage.ru_maxrss * 1024 / 1e9:.2f}")


def memory(corpora: Path) -> None:
    """Each row starts with an empty cache."""
    table("sentences in the pool", "passes", "peak resident memory (GB)")
    for size, passes in ((5000, 10), (5000, 50), (50_000, 10)):
        with tempfile.TemporaryDirectory() as cache:
            data = [*files(corpora, "ncbi_disease"), f"data.train={pool(corpora, size)}"]
            overrides = [*data, f"committee.passes={passes}", f"model.cache_dir={cache}"]
            peak = call_with(releases.ROOT, "benchmarks.deep:peak_of_a_round", overrides)
        row(f"{size:,}", passes, f"{peak / 1e9:.2f}")


def peak_of_a_round(overrides: Sequence[str]) -> int:
    """In bytes, on Linux."""
    settings = compose([TRANSFORMER, "committee=mc_dropout", "acquisition=bald", "loop.monitor=false", *overrides])
    simulation = build_simulation(settings, load_splits(settings.data))
    for size in (20, 50):
        simulation.learner.teach(simulation.oracle(simulation.learner.propose(size)))
        simulation.learner.fit()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _f1(overrides: Sequence[str], seed: int) -> float:
    """After the first fit, with self-training where the tagger has it."""
    settings = compose([*overrides, f"seed={seed}"])
    splits = load_splits(settings.data)
    simulation = build_simulation(settings, splits)
    simulation.learner.tagger.prepare(splits.test.words)
    return next(simulation.rounds())["f1"]


def _selections(overrides: list[str]) -> None:
    found = {name: curves([*overrides, "loop.monitor=false", *own]) for name, own in SELECTIONS.items()}
    targets = [value_at(size, "tokens_asked", "f1", found["random"]) for size in _TARGETS_AT]

    def mean_f1(name: str) -> list[float]:
        return [np.mean([value_at(n, "tokens_asked", "f1", [curve]) for n in _COMPARED_AT]) for curve in found[name]]

    sizes = (f"F1 at {size:,}" for size in _COMPARED_AT)
    reached = (f"tokens for F1 {target:.3f}" for target in targets)
    table("selection", *sizes, "their mean less margin's (95% interval)", *reached)
    for name, own in found.items():
        scores = (f"{value_at(size, 'tokens_asked', 'f1', own):.3f}" for size in _COMPARED_AT)
        lead = "" if name == "margin" else difference(mean_f1(name), mean_f1("margin"))
        costs = _TARGETS_AT if name == "random" else [cost_for(target, own) for target in targets]
        row(name, *scores, lead, *(f"{cost:,.0f}" if cost else "not held" for cost in costs))


def _seconds(work: Callable[[], object]) -> float:
    """Of this process's CPU time."""
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    committees = transformer_committee, bilstm_committee, bagging
    run(arguments(__doc__, compares=True), same_labels, all_labels, *committees, times, whole_run, memory)
