"""The deep taggers, committees and consumers on NCBI disease. All of it takes about two hours on 2 cores."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from alner.acquisition import BALD
from alner.analysis import Curve
from alner.corpus import Words
from alner.settings import build_simulation, load_splits
from alner.taggers import MCDropout, Tagger
from benchmarks.common import arguments, curves, files, run, without_self_training
from benchmarks.learning import SIZES, strategies
from benchmarks.tables import row, table

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BILSTM, TRANSFORMER = ["model=bilstm_crf"], ["model=transformer_crf", f"model.encoder={MINILM}"]
SHORT_ROUNDS = ["loop.batch_size=150", "loop.subsample=1000", "loop.budget=20000", "loop.monitor=false"]
DROPOUT = ["committee=mc_dropout", "committee.passes=5", "acquisition=bald"]
SELECTIONS = {
    "dropout in all layers": DROPOUT,
    "dropout in the head": [*DROPOUT, "committee.layers=head"],
    "random": ["acquisition=random"],
}


def bilstm_on_all_labels(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    _on_all_labels("bilstm_crf", [*data, *BILSTM])


def transformer_on_all_labels(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    _on_all_labels("transformer_crf", [*data, *TRANSFORMER])


def bilstm_committee(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    _compare([*data, *BILSTM], ["dropout in all layers", "random"])


def transformer_committee(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    _compare([*data, *TRANSFORMER], ["dropout in the head", "random"])


def transformer_all_layers(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    _compare([*data, *TRANSFORMER], ["dropout in all layers"])


def bagging(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    variants = ["acquisition=vote_entropy loop.budget=20000", "acquisition=random loop.budget=50000"]
    strategies([*data, "model=feature_crf", "loop.monitor=false"], variants, 0.70)


def consumer(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    once = ["consumer=transformer_crf", f"consumer.encoder={MINILM}", "loop.consumer_every=null", "loop.budget=20000"]
    table("selected by", "tokens", "F1 of the default tagger", "F1 of `transformer_crf`")
    for acquisition in ("margin", "random"):
        last = curves([*data, *once, f"acquisition={acquisition}"], [0])[0][-1]
        row(acquisition, f"{last['tokens_asked']:,}", f"{last['f1']:.3f}", f"{last['consumer_f1']:.3f}")


def times(corpora: Path) -> None:
    """The round that passes 10,000 tokens, against one from scratch on the same labels; then the cost of passes."""
    data = files(corpora, "ncbi_disease")
    settings = without_self_training([*data, *TRANSFORMER, *SHORT_ROUNDS, *DROPOUT, "loop.budget=10000"])
    simulation = build_simulation(settings, load_splits(settings.data))
    learner, rng = simulation.learner, np.random.default_rng(0)
    while len(learner.examples().words.ids) < 10_000:
        size = simulation.schedule.batch_size if learner.round else simulation.schedule.seed_size
        select = _seconds(lambda size=size: learner.teach(simulation.oracle(learner.propose(size))))
        fit = _seconds(learner.fit)
    examples, pool, fresh = learner.examples(), learner.pool.words, learner.tagger.unfitted()
    free = pool.take(np.flatnonzero(~np.isin(pool.keys, examples.words.keys)))

    def scoring(tagger: Tagger, layers: str, words: Words) -> float:
        return _seconds(lambda: BALD()(MCDropout(tagger, 5, layers), words, rng))

    def report(name: str, tagger: Tagger, *seconds: float) -> None:
        row(name, *(f"{value:.0f}" for value in seconds), f"{simulation.test(tagger).f1:.3f}")

    table(
        f"a round at {len(examples.words.ids):,} tokens",
        "fit (s)",
        "select (s)",
        "select with dropout in the head alone (s)",
        "F1",
    )
    subsample = free.take(rng.choice(len(free), 1000, replace=False))
    report("warm start, subsample", learner.tagger, fit, select, scoring(learner.tagger, "head", subsample))
    fit = _seconds(lambda: fresh.fit(examples, rng))
    report("from scratch, whole pool", fresh, fit, scoring(fresh, "all", free), scoring(fresh, "head", free))

    words = free.take(np.arange(200))
    plain = min(_seconds(lambda: [p.marginals() for p in fresh.posteriors(words)]) for _ in range(3))
    passes = min(_seconds(lambda: BALD()(MCDropout(fresh, 10, "head"), words, rng)) for _ in range(3))
    table("one plain pass (s)", "ten passes of the head (s)", "ratio")
    row(f"{plain:.2f}", f"{passes:.2f}", f"{passes / plain:.2f}")


def _on_all_labels(tagger: str, overrides: list[str]) -> None:
    table("tagger", "F1 on all labels")
    row(f"`{tagger}`", f"{curves([*overrides, 'loop=passive'], [0])[0][0]['f1']:.3f}")


def _compare(overrides: list[str], selections: list[str]) -> None:
    table("selection", *(f"F1 at {size:,}" for size in SIZES))
    for selection in selections:
        curve: Curve = curves([*overrides, *SHORT_ROUNDS, *SELECTIONS[selection]], [0])[0]
        scores = np.interp(SIZES, *([point[name] for point in curve] for name in ("tokens_asked", "f1")))
        row(selection, *(f"{score:.3f}" for score in scores))


def _seconds(work: Callable[[], object]) -> float:
    """Of this process's CPU time."""
    started = time.process_time()
    work()
    return time.process_time() - started


if __name__ == "__main__":
    on_all_labels = bilstm_on_all_labels, transformer_on_all_labels
    committees = bilstm_committee, transformer_committee, transformer_all_layers, bagging
    run(arguments(__doc__), *on_all_labels, *committees, consumer, times)
