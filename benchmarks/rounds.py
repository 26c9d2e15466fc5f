"""A round (fit, score the pool, select) at 25,000 labelled tokens of NCBI disease, against python-crfsuite.

CRFsuite is given the sentences that `feature_crf` has labelled by then, and the same features.
"""

import time
from collections import defaultdict

import numpy as np

from alner.corpus import Corpus
from alner.settings import build_simulation, compose, load_splits
from alner.settings.data import Splits
from benchmarks.common import SEEDS, arguments, files, row, table
from benchmarks.crfsuite_peer import Peer, items

TOKENS = 25_000
PEERS = [("IOB2", 100), ("BIOES", 25), ("BIOES", 50), ("BIOES", 100)]


def our_round(overrides: list[str], splits: Splits) -> tuple[tuple[float, float, float], Corpus]:
    """Times are the mean of the first round past 25,000 tokens and the rounds on both sides of it."""
    simulation = build_simulation(compose([*overrides, "loop.budget=null"]), splits)
    simulation.learner.tagger.prepare(splits.test.words)
    rounds = simulation.rounds()
    f1 = next(point for point in rounds if point["tokens_asked"] >= TOKENS)["f1"]
    labelled = simulation.learner.labelled()
    next(rounds)
    fit, select = (np.mean([point[name] for point in simulation.curve[-3:]]) for name in ("fit_time", "select_time"))
    return (fit, select, f1), labelled


def peer_round(peer: Peer, labelled: Corpus, splits: Splits) -> tuple[float, float, float]:
    examples, done = peer.examples(labelled), {document.id for document in labelled.documents}
    pool = [items(sentence.text) for sentence in splits.train if sentence.id not in done]
    started = time.perf_counter()
    peer.fit(examples)
    fitted = time.perf_counter()
    peer.select(pool, 50)
    return fitted - started, time.perf_counter() - fitted, peer.f1(splits.test)


def main() -> None:
    data = files(arguments(__doc__).parse_args().corpora, "ncbi_disease")
    splits, results = load_splits(compose(data).data), defaultdict(list)
    for seed in SEEDS:
        for model in ("frozen_transformer_crf", "feature_crf"):
            result, labelled = our_round([*data, f"model={model}", f"seed={seed}"], splits)
            results[model].append(result)
        for scheme, iterations in PEERS:
            name = f"CRFsuite, {scheme}, {iterations} iterations"
            results[name].append(peer_round(Peer(scheme, iterations), labelled, splits))
    means = {name: np.mean(values, axis=0) for name, values in results.items()}
    sparse, default = (means[model][:2].sum() for model in ("feature_crf", "frozen_transformer_crf"))
    table("tagger", "F1", "fit (s)", "select (s)", "round (s)", "over feature_crf's", "over the default's")
    for name, (fit, select, f1) in means.items():
        total = fit + select
        row(
            name,
            f"{f1:.3f}",
            *(f"{t:.2f}" for t in (fit, select, total)),
            *(f"{total / t:.1f}x" for t in (sparse, default)),
        )


if __name__ == "__main__":
    main()
