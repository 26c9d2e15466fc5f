"""How the defaults were chosen: each variant's mean F1 between 3,000 and 15,000 tokens, on dev data."""

import numpy as np

from alner.analysis import mean_curve
from benchmarks.common import arguments, curves, files, row, table


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("variants", nargs="+", help='overrides, such as "" for the defaults or "selection=top"')
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--on", nargs="+", default=["ncbi_disease", "wikigold", "wnut17"], help="folders of corpora")
    options = parser.parse_args()
    special = {
        "wikigold": [f"data.train={options.corpora / 'wikigold' / 'wikigold.conll.txt'}"],
        "wnut17": files(options.corpora, "wnut17", "train.conll", "dev.conll"),
    }
    table("variant", *options.on, "mean", "seconds a round")
    for variant in options.variants:
        scores, times = [], []
        for name in options.on:
            data = special.get(name) or files(options.corpora, name, test="dev.tsv")
            found = curves([*data, "loop.budget=15000", *variant.split()], range(options.seeds))
            grid, f1 = mean_curve(found)
            scores.append(f1[(grid >= 3000) & (grid <= 15000)].mean())
            times.append(np.median([point["fit_time"] + point["select_time"] for curve in found for point in curve]))
        row(variant or "defaults", *(f"{s:.3f}" for s in [*scores, np.mean(scores)]), f"{np.mean(times):.2f}")


if __name__ == "__main__":
    main()
