"""Peak resident memory and wall time of the default run on NCBI disease, with a cold cache and then a warm one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks import releases
from benchmarks.common import arguments, files, run
from benchmarks.comparing import code_of
from benchmarks.tables import row, table


def default_run(corpora: Path, against: str | None) -> None:
    versions = {"defaults": (releases.ROOT, []), "no self-training": (releases.ROOT, ["loop.self_training=false"])}
    if against:
        versions[against] = (code_of(against), [])
    table("run", "vector cache", "peak resident memory (GB)", "wall time (s)")
    for name, (code, overrides) in versions.items():
        with tempfile.TemporaryDirectory() as folder:
            _train(code, ["loop.budget=400", f"output_dir={folder}/compiling", f"model.cache_dir={folder}/other"])
            for cache in ("cold", "warm"):
                places = [f"output_dir={folder}/{cache}", f"model.cache_dir={folder}/cache"]
                peak, seconds = _train(code, [*files(corpora, "ncbi_disease"), *overrides, *places])
                row(name, cache, f"{peak / 1e9:.2f}", f"{seconds:.0f}")


def _train(code: Path, overrides: Sequence[str]) -> tuple[int, float]:
    """Return a run's peak memory in bytes, and its seconds."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "alner.train", *overrides]
    process = subprocess.Popen(command, env=releases.environment_for(code), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The run failed.")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), time.perf_counter() - started


if __name__ == "__main__":
    run(arguments(__doc__, compares=True), default_run)
