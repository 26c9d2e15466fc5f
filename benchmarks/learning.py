"""Labels saved, as means of three seeds, and F1 on all labels."""

from pathlib import Path

import numpy as np

from alner.analysis import cost_for, mean_curve
from alner.settings import compose, load_splits
from benchmarks.common import curves, files, parts_from_arguments, row, table
from benchmarks.crfsuite_peer import Peer

SIZES = (5_000, 10_000, 20_000)


def strategies(data: list[str], variants: list[str], target: float) -> None:
    table("settings", f"tokens for F1 {target}", *(f"F1 at {size:,}" for size in SIZES))
    for variant in variants:
        found = curves([*data, *variant.split()])
        cost, (grid, f1) = cost_for(target, found), mean_curve(found)
        reached = f"{cost:,.0f}" if cost else f"over {grid[-1]:,.0f}"
        row(variant, reached, *(f"{score:.3f}" for score in np.interp(SIZES, grid, f1)))


def ncbi(corpora: Path) -> None:
    variants = ["loop.budget=30000", "acquisition=random loop.budget=50000", "model=feature_crf loop.budget=40000"]
    strategies(files(corpora, "ncbi_disease"), variants, 0.78)


def germeval(corpora: Path) -> None:
    data = [*files(corpora, "germeval2014", "test.tsv", "dev.tsv"), "data.language=de", "loop.budget=20000"]
    strategies(data, ["model=frozen_transformer_crf", "acquisition=random", "model=feature_crf"], 0.6)


def all_labels(corpora: Path) -> None:
    """Nothing here is random, so there is one run of each."""
    data = files(corpora, "ncbi_disease")
    splits = load_splits(compose(data).data)
    table("tagger", "F1 on all labels")
    for model in ("frozen_transformer_crf", "feature_crf"):
        row(model, f"{curves([*data, 'loop=passive', f'model={model}'], [0])[0][0]['f1']:.3f}")
    for scheme, c2 in [("IOB2", 0.2), ("IOB2", 1.0), ("BIOES", 0.2), ("BIOES", 1.0)]:
        peer = Peer(scheme, 200, c2)
        peer.fit(peer.examples(splits.train))
        row(f"CRFsuite, {scheme}, c2={c2}", f"{peer.f1(splits.test):.3f}")


if __name__ == "__main__":
    corpora, parts = parts_from_arguments(__doc__, ncbi, germeval, all_labels)
    for part in parts:
        part(corpora)
