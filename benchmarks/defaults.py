"""How the defaults were chosen: each variant's mean F1 between 3,000 and 15,000 tokens, on dev data."""

from pathlib import Path

import numpy as np

from alner.analysis import mean_curve
from benchmarks.common import DEV_CORPORA, arguments, curves, dev_files, label, run
from benchmarks.tables import row, table

VARIANTS = [
    "",
    "selection=top",
    "model.vector_norm=5",
    "model.miss_margin=2",
    "model.encoder=sentence-transformers/all-MiniLM-L6-v2",
]


def alternatives(corpora: Path, variants: list[str], seeds: int, on: list[str]) -> None:
    table("variant", *on, "mean", "seconds a round")
    for variant in variants:
        scores, times = [], []
        for name in on:
            found = curves([*dev_files(corpora, name), "loop.budget=15000", *variant.split()], range(seeds))
            grid, f1 = mean_curve(found)
            scores.append(f1[(grid >= 3000) & (grid <= 15000)].mean())
            times.append(np.median([point["fit_time"] + point["select_time"] for curve in found for point in curve]))
        row(label(variant), *(f"{score:.3f}" for score in [*scores, np.mean(scores)]), f"{np.mean(times):.2f}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("variants", nargs="*", default=VARIANTS, help='overrides, such as "selection=top"; "" is none')
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--on", nargs="+", default=DEV_CORPORA, help="folders of corpora")
    run(parser, alternatives)
