"""Eight `feature_crf` runs on NCBI disease: one after another on one thread, and with the joblib launcher."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from alner.analysis import load_runs
from benchmarks.common import arguments, files, run
from benchmarks.tables import row, table

RUNS = ["model=feature_crf", "acquisition=margin,entropy", "seed=0,1,2,3"]
LAUNCHERS = {"basic": dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"), "joblib": {}}


def launchers(corpora: Path) -> None:
    data, curves = files(corpora, "ncbi_disease"), []
    table("launcher", "wall time (s)", "the same curves as the first")
    for launcher, threads in LAUNCHERS.items():
        with tempfile.TemporaryDirectory() as folder:
            sweep = ["-m", *data, *RUNS, f"hydra/launcher={launcher}", f"output_dir={folder}"]
            started = time.perf_counter()
            command = [sys.executable, "-m", "alner.train", *sweep]
            subprocess.run(command, env=os.environ | threads, stdout=subprocess.DEVNULL, check=True)
            seconds = time.perf_counter() - started
            curves.append(load_runs(folder).curves.drop(columns=["run", "fit_time", "select_time"]))
        row(f"`{launcher}`", f"{seconds:.0f}", "yes" if curves[0].equals(curves[-1]) else "no")


if __name__ == "__main__":
    run(arguments(__doc__), launchers)
