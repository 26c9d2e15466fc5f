"""Comparing today's code with a release's, on the same seeds."""

import json
import pkgutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from benchmarks import releases

FOLDER = releases.ROOT / "outputs" / "releases"


def code_of(commit: str) -> Path:
    """Return a folder with the code of a commit. It is kept, with its compiled kernels."""
    return releases.extract(commit, FOLDER / (releases.git("rev-parse", "--short", commit) or commit))


def call_with(code: Path, function: str, *arguments: Any) -> Any:
    """Call `module:function` in a new process that takes alner from `code`. Arguments and result travel as JSON."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.json"
        command = [sys.executable, "-m", "benchmarks.comparing", function, json.dumps(arguments), str(result)]
        subprocess.run(command, env=releases.environment_for(code), check=True)
        return json.loads(result.read_text())


def mean_with_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """Return the mean and the ends of its 95% interval by Student's t. One value has no interval: its ends are NaN."""
    mean = float(np.mean(values))
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    return mean, mean - half, mean + half


def difference(today: Sequence[float], released: Sequence[float]) -> str:
    """Write the mean of the paired differences, with its interval."""
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(*mean_with_interval(np.subtract(today, released)))


def ratio(today: Sequence[float], released: Sequence[float]) -> str:
    """Write the geometric mean of the paired ratios, with its interval."""
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp(mean_with_interval(np.log(np.divide(today, released)))))


if __name__ == "__main__":
    name, given, path = sys.argv[1:]
    Path(path).write_text(json.dumps(pkgutil.resolve_name(name)(*json.loads(given)), default=float))
