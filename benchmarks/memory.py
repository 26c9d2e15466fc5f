"""Peak resident memory and wall time of the default run on NCBI disease, with a cold cache and then a warm one."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.common import arguments, files, row, table


def main() -> None:
    data = files(arguments(__doc__).parse_args().corpora, "ncbi_disease")
    table("cache", "peak memory (GB)", "wall time (s)")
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
    main()
