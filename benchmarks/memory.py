"""Peak resident memory and wall time of the default run on NCBI disease, with a cold cache and then a warm one."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import arguments, files, run
from benchmarks.tables import row, table


def default_run(corpora: Path) -> None:
    data = files(corpora, "ncbi_disease")
    table("vector cache", "peak resident memory (GB)", "wall time (s)")
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("cold", "warm"):
            places = [f"output_dir={folder}/{cache}", f"model.cache_dir={folder}/cache"]
            started = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "alner.train", *data, *places], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit("The run failed.")
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            row(cache, f"{peak / 1e9:.2f}", f"{time.perf_counter() - started:.0f}")


if __name__ == "__main__":
    run(arguments(__doc__), default_run)
