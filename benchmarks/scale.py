"""Rounds with many types and with many labels, and a worker's restart, beside python-crfsuite.

Every learner starts from the same random sentences. The encoder's vectors are in the cache, and making them is untimed.
"""

import sqlite3
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from alner import ActiveLearner, Corpus, evaluate, read, write
from alner.loop import SimulatedOracle
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF
from benchmarks.common import arguments, run
from benchmarks.comparing import call_with, code_of
from benchmarks.crfsuite_peer import Peer, items
from benchmarks.releases import ROOT, environment_for
from benchmarks.tables import row, table

TAGGERS = {"feature_crf": FeatureCRF, "frozen_transformer_crf": FrozenTransformerCRF}
CASES = [
    ("feature_crf", 1),
    ("feature_crf", 16),
    ("feature_crf", 32),
    ("feature_crf", 64),
    ("frozen_transformer_crf", 16),
]
TOKENS, BATCH, ROUNDS, COLD = 25_000, 50, 3, 300
ANSWERS, PATIENCE = 30_000, 600
CHOSEN = "SELECT 1 FROM items WHERE role = 'chosen'"


def types(corpora: Path) -> None:
    """BioNLP13CG, scored on its dev file. Its types are merged into one, or split by a mention's last letter."""
    rounds = "a round (s)", "F1", "without self-training (s)", "F1"
    table("tagger", "types", *rounds, f"a cold fit on {COLD} sentences (s)", "F1")
    found = {}
    for tagger, count in CASES:
        default, plain = (
            call_with(ROOT, "benchmarks.scale:measured", str(corpora), tagger, count, self_training)
            for self_training in (True, False)
        )
        found[tagger, count] = plain
        pairs = (default["round"], default["f1"]), (plain["round"], plain["f1"]), (plain["cold"], plain["cold_f1"])
        row(f"`{tagger}`", count, *(cell for seconds, f1 in pairs for cell in (f"{seconds:.2f}", f"{f1:.3f}")))
    seconds, f1 = _crfsuite(corpora)
    table("16 types", "a round (s)", "times `feature_crf`'s without self-training", "F1")
    row(
        "CRFsuite, BIOES, 100 iterations",
        f"{seconds:.0f}",
        f"{seconds / found['feature_crf', 16]['round']:.0f}",
        f"{f1:.3f}",
    )


def measured(corpora: str, tagger: str, count: int, self_training: bool) -> dict[str, float]:
    train, dev = (_with_types(read(Path(corpora) / "bionlp13cg" / name), count) for name in ("train.tsv", "dev.tsv"))
    order = np.random.default_rng(0).permutation(len(train))
    TAGGERS[tagger]().prepare(train.words)
    TAGGERS[tagger]().prepare(dev.words)
    TAGGERS[tagger](max_iterations=2).fit(
        Examples.of(train.take(order[:COLD])), np.random.default_rng(0)
    )  # loads kernels
    cold, started = TAGGERS[tagger](), time.perf_counter()
    cold.fit(Examples.of(train.take(order[:COLD])), np.random.default_rng(0))
    found = {"cold": time.perf_counter() - started, "cold_f1": evaluate(dev, cold.label(dev)).f1}
    learner = ActiveLearner(train, tagger=TAGGERS[tagger](), self_training=self_training)
    seconds = _round_at(learner, train, TOKENS)
    return found | {"round": seconds, "f1": evaluate(dev, learner.tagger.label(dev)).f1}


def _with_types(corpus: Corpus, count: int) -> Corpus:
    def renamed(text: str, label: str) -> str:
        return "Entity" if count == 1 else f"{label}{zlib.crc32(text[-1].lower().encode()) % (count // 16)}"

    return Corpus(
        replace(
            each, spans=tuple(span._replace(label=renamed(each.text[: span.end], span.label)) for span in each.spans)
        )
        for each in corpus.documents
    )


def _random_rows(corpus: Corpus, tokens: int) -> np.ndarray:
    order = np.random.default_rng(0).permutation(len(corpus))
    return order[corpus.words.lengths[order].cumsum() <= tokens]


def _round_at(learner: ActiveLearner, gold: Corpus, tokens: int) -> float:
    """The median seconds to fit and select, of the rounds about so many labelled tokens."""
    oracle, seconds = SimulatedOracle(gold), []
    start = tokens - 2 * BATCH * gold.words.size // len(gold)
    learner.teach(oracle(learner.pose([sentence.id for sentence in gold.take(_random_rows(gold, start))])))
    learner.fit()
    queries = learner.propose(BATCH)
    for _ in range(ROUNDS):
        learner.teach(oracle(queries))
        started = time.perf_counter()
        learner.fit()
        queries = learner.propose(BATCH)
        seconds.append(time.perf_counter() - started)
    return float(np.median(seconds))


def _crfsuite(corpora: Path) -> tuple[float, float]:
    train, dev = (read(corpora / "bionlp13cg" / name) for name in ("train.tsv", "dev.tsv"))
    peer, rows = Peer("BIOES", 100), _random_rows(train, TOKENS)
    examples = peer.examples(train.take(rows))
    pool = [items(sentence.text) for sentence in train.take(np.setdiff1d(np.arange(len(train)), rows))]
    started = time.perf_counter()
    peer.fit(examples)
    peer.select(pool, BATCH)
    return time.perf_counter() - started, peer.f1(dev)


def labels(corpora: Path) -> None:
    """`feature_crf` with its defaults, on all of LINNAEUS and NCBI disease as one pool."""
    pool = _large(corpora)
    table("labelled tokens", "a round (s)")
    for tokens in (30_000, 300_000):
        row(f"{tokens:,}", f"{_round_at(ActiveLearner(pool, tagger=FeatureCRF()), pool, tokens):.2f}")


def _large(corpora: Path) -> Corpus:
    paths = (path for name in ("linnaeus", "ncbi_disease") for path in sorted((corpora / name).glob("*.tsv")))
    sentences = (sentence for path in paths for sentence in read(path))
    return Corpus(replace(sentence.alone(), id=str(number)) for number, sentence in enumerate(sentences))


def restart(corpora: Path, against: str | None) -> None:
    """A project with `feature_crf`, a saved model and an empty queue. Each answer is one imported sentence."""
    pool = _large(corpora)
    labelled = [replace(pool.documents[number % len(pool)], id=str(number)) for number in range(ANSWERS)]
    table("code", "seconds from the worker's start to its first chosen item")
    for name, code in ({"this checkout": ROOT} | ({against: code_of(against)} if against else {})).items():
        with tempfile.TemporaryDirectory() as folder:
            write(Corpus(labelled), Path(folder) / "labelled.jsonl")
            command, environment = [sys.executable, "-m", "alner"], environment_for(code)
            for step in (
                ["create", "p", "tagger=feature_crf"],
                ["add", "p", f"{folder}/labelled.jsonl"],
                ["add", "p", str(corpora / "bionlp13cg" / "train.tsv"), "--no-labels"],
            ):
                subprocess.run(
                    [*command, "project", *step, "--data", folder], env=environment, check=True, capture_output=True
                )
            worker = [*command, "worker", "--data", folder]
            _seconds_until(worker, environment, folder, "SELECT 1 FROM models WHERE is_whole")
            with closing(sqlite3.connect(Path(folder) / "alner.sqlite")) as db, db:
                db.execute("DELETE FROM items WHERE state = 'open' AND wanted = 0")
            row(name, f"{_seconds_until(worker, environment, folder, CHOSEN):.1f}")


def _seconds_until(command: list[str], environment: dict[str, str], folder: str, query: str) -> float:
    started = time.perf_counter()
    with (
        subprocess.Popen(command, env=environment) as worker,
        closing(sqlite3.connect(Path(folder) / "alner.sqlite")) as db,
    ):
        try:
            while not db.execute(query).fetchall():
                if worker.poll() is not None or time.perf_counter() - started > PATIENCE:
                    raise SystemExit(f"The worker has ended, or took over {PATIENCE} seconds.")
                time.sleep(0.2)
        finally:
            worker.kill()
    return time.perf_counter() - started


if __name__ == "__main__":
    run(arguments(__doc__, compares=True), types, labels, restart)
