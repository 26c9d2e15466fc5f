"""A round (fit, score the pool, select) at 25,000 labelled tokens of NCBI disease, and the same with python-crfsuite.

CRFsuite is given the sentences that `feature_crf` has labelled by then, and the same features.
"""

import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from alner.corpus import Corpus, read
from alner.settings import build_simulation, compose, load_splits
from alner.settings.data import Splits
from benchmarks.common import arguments, files, run
from benchmarks.comparing import call_with, code_of, ratio
from benchmarks.crfsuite_peer import Peer, items
from benchmarks.releases import ROOT
from benchmarks.tables import row, table

MODELS = ("frozen_transformer_crf", "feature_crf")
PEERS = [("BIOES", 100), ("BIOES", 50), ("BIOES", 25), ("IOB2", 100)]
HEADINGS = ("tagger", "F1", "fit (s)", "select (s)", "round (s)")
TERMS = 100_000
COMPARED_ROUNDS = 10  # since three are too few to show a difference of a tenth


class Round(NamedTuple):
    f1: float
    fit: float
    select: float

    @property
    def seconds(self) -> float:
        return self.fit + self.select

    def cells(self) -> list[str]:
        return [f"{self.f1:.3f}", *(f"{seconds:.2f}" for seconds in (self.fit, self.select, self.seconds))]


def taggers(corpora: Path, tokens: int, seeds: int, overrides: list[str], against: str | None) -> None:
    """Each run has a process of its own. Against a commit, the two versions take turns at going first."""
    versions = {"today": ROOT} | ({"released": code_of(against)} if against else {})
    rounds, means = defaultdict(list), defaultdict(list)
    for seed in range(seeds):
        for model in MODELS:
            settings = [*files(corpora, "ncbi_disease"), f"model={model}", f"seed={seed}", *overrides]
            for version in sorted(versions, reverse=seed % 2 == 1):
                measured, mean = call_with(versions[version], "benchmarks.rounds:timed_run", settings, tokens)
                rounds[model, version].append(measured)
                means[model, version].append(mean)
    table(*HEADINGS)
    for model in MODELS:
        row(f"`{model}`", *_mean(rounds[model, "today"]).cells())
    if against:
        table("tagger", f"a round of {against} (s)", "today (s)", "ratio (95% interval)")
        for model in MODELS:
            now, then = means[model, "today"], means[model, "released"]
            row(f"`{model}`", f"{np.mean(then):.3f}", f"{np.mean(now):.3f}", ratio(now, then))


def with_terms(corpora: Path, tokens: int, seeds: int) -> None:
    """Rounds without a hint, and with a long list of terms."""
    table("tagger", "a round (s)", f"with {TERMS:,} terms (s)", "ratio (95% interval)")
    with tempfile.TemporaryDirectory() as folder:
        terms = Path(folder) / "terms.txt"
        terms.write_text("\n".join(_many_terms(read(corpora / "ncbi_disease" / "dev.tsv"))), "utf-8")
        variants = [[], [f"hints.terms={terms}"]]
        for model in MODELS:
            times = np.empty((2, seeds))
            for seed in range(seeds):
                for place in (0, 1)[:: -1 if seed % 2 else 1]:
                    settings = [*files(corpora, "ncbi_disease"), f"model={model}", f"seed={seed}", *variants[place]]
                    times[place, seed] = call_with(ROOT, "benchmarks.rounds:timed_run", settings, tokens)[1]
            row(f"`{model}`", *(f"{mean:.3f}" for mean in times.mean(1)), ratio(times[1], times[0]))


def _many_terms(dev: Corpus) -> list[str]:
    """Its mentions, and runs of three random words of its text."""
    mentions = sorted({sentence.text[start:end] for sentence in dev for start, end, _ in sentence.spans})
    words = [word for word in dev.words.vocabulary if word.isalpha()]
    return [*mentions, *map(" ".join, np.random.default_rng(0).choice(words, (TERMS - len(mentions), 3)))]


def crfsuite(corpora: Path, tokens: int, seeds: int, overrides: list[str]) -> None:
    """alner's taggers are timed again between the peers, so that a change in the machine's speed meets them all."""
    data = [*files(corpora, "ncbi_disease"), *overrides]
    splits, rounds = load_splits(compose(data).data), defaultdict(list)
    for seed in range(seeds):
        for model in MODELS:
            measured, _, labelled = our_round([*data, f"model={model}", f"seed={seed}"], splits, tokens)
            rounds[model].append(measured)
        for scheme, iterations in PEERS:
            rounds[scheme, iterations].append(peer_round(Peer(scheme, iterations), labelled, splits))
    table(*HEADINGS, "times `feature_crf`'s", "times the default's")
    for scheme, iterations in PEERS:
        peer = _mean(rounds[scheme, iterations])
        ratios = (f"{peer.seconds / _mean(rounds[model]).seconds:.1f}" for model in reversed(MODELS))
        row(f"CRFsuite, {scheme}, {iterations} iterations", *peer.cells(), *ratios)


def timed_run(overrides: list[str], tokens: int) -> tuple[Round, float]:
    return our_round(overrides, load_splits(compose(overrides).data), tokens)[:2]


def our_round(overrides: list[str], splits: Splits, tokens: int) -> tuple[Round, float, Corpus]:
    """Run until so many tokens are labelled.

    Returns:
        The round that gets there, with the mean times of it and its two neighbours; the mean seconds of the last
        `COMPARED_ROUNDS` rounds; and the sentences that are labelled at that round.
    """
    simulation = build_simulation(compose([*overrides, "loop.budget=null"]), splits)
    simulation.learner.tagger.prepare(splits.test.words)
    points = simulation.rounds()
    f1 = next(point for point in points if point["tokens_asked"] >= tokens)["f1"]
    labelled = simulation.learner.labelled()
    next(points)
    rounds = [Round(f1, point["fit_time"], point["select_time"]) for point in simulation.curve]
    return _mean(rounds[-3:]), _mean(rounds[-COMPARED_ROUNDS:]).seconds, labelled


def peer_round(peer: Peer, labelled: Corpus, splits: Splits) -> Round:
    examples, done = peer.examples(labelled), {document.id for document in labelled.documents}
    pool = [items(sentence.text) for sentence in splits.train if sentence.id not in done]
    started = time.perf_counter()
    peer.fit(examples)
    fitted = time.perf_counter()
    peer.select(pool, 50)
    selected = time.perf_counter()
    return Round(peer.f1(splits.test), fitted - started, selected - fitted)


def _mean(rounds: list[Round]) -> Round:
    return Round(*np.mean(rounds, axis=0))


if __name__ == "__main__":
    parser = arguments(__doc__, compares=True)
    parser.add_argument("--tokens", type=int, default=25_000, help="the labelled tokens at which a round is timed")
    run(parser, taggers, with_terms, crfsuite)
