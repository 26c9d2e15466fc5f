"""How the defaults were chosen: each variant's mean F1 between 3,000 and 15,000 tokens, on dev data."""

import numpy as np

from alner.analysis import mean_curve
from benchmarks.common import DEV_CORPORA, arguments, curves, dev_files, row, table


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("variants", nargs="+", help='overrides, such as "" for the defaults or "selection=top"')
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--on", nargs="+", default=DEV_CORPORA, help="folders of corpora")
    options = parser.parse_args()
    table("variant", *options.on, "mean", "seconds a round")
    for variant in options.variants:
        scores, times = [], []
        for name in options.on:
            data = dev_files(options.corpora, name)
            found = curves([*data, "loop.budget=15000", *variant.split()], range(options.seeds))
            grid, f1 = mean_curve(found)
            scores.append(f1[(grid >= 3000) & (grid <= 15000)].mean())
            times.append(np.median([point["fit_time"] + point["select_time"] for curve in found for point in curve]))
        row(variant or "defaults", *(f"{s:.3f}" for s in [*scores, np.mean(scores)]), f"{np.mean(times):.2f}")


if __name__ == "__main__":
    main()
