"""The experiments `utilities` and `reuse` on NCBI disease, as sweeps. They take about 25 minutes on one thread."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from alner import load_model, read
from alner.analysis import Runs, load_runs, rai, rank_correlation, reu_matrix, sample_traits, savings
from benchmarks.common import arguments, files, run
from benchmarks.tables import row, table


def utilities(corpora: Path) -> None:
    runs = _sweep(corpora, "utilities", "loop.batch_size=50")
    baseline = next(name for each, name in runs.strategy.items() if each.is_random)
    costs = savings(runs, baseline, 0.68, ["tokens_asked"]).set_index("strategy")[["cost", "saving"]]
    traits = sample_traits(runs).groupby("strategy")[["sentence length", "share of entity tokens"]].mean()
    _show(pd.concat([costs, rai(runs, baseline).set_index("strategy"), traits], axis=1), "strategy")


def reuse(corpora: Path) -> None:
    runs = _sweep(corpora, "reuse")
    _show(reu_matrix(runs), "REU, by selector")
    on_random = [each for each in runs.all if each.is_random]
    dev, seeds = read(corpora / "ncbi_disease" / "dev.tsv"), sorted({each.seed for each in on_random})
    matrices = [
        rank_correlation({r.settings["consumer"]: load_model(r.path / "consumer") for r in of_seed}, dev)
        for of_seed in ([each for each in on_random if each.seed == seed] for seed in seeds)
    ]
    _show(sum(matrices) / len(matrices), "correlation of margins")


def _sweep(corpora: Path, experiment: str, *overrides: str) -> Runs:
    """Into a folder that is kept, so that finished runs are not made again."""
    folder = Path("outputs") / f"thesis-{experiment}"
    settings = [f"experiment={experiment}", *files(corpora, "ncbi_disease"), "loop.monitor=false", *overrides]
    subprocess.run([sys.executable, "-m", "alner.train", *settings, f"output_dir={folder}"], check=True, stdout=2)
    return load_runs(folder)


def _show(frame: pd.DataFrame, corner: str) -> None:
    table(corner, *frame.columns)
    for name, *values in frame.itertuples():
        row(name, *("" if np.isnan(value) else f"{round(value, 2):,g}" for value in values))


if __name__ == "__main__":
    run(arguments(__doc__), utilities, reuse)
