"""The released versions of alner, taken from the git history and run beside today's, for benchmarks and tests."""

import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def git(*arguments: str | Path) -> str | None:
    """Return what git prints in this checkout, or None if it fails or is not installed."""
    try:
        return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def has_commit(commit: str) -> bool:
    """Say whether the checkout's history holds the commit. A shallow clone may not."""
    return git("cat-file", "-e", f"{commit}^{{commit}}") is not None


def extract(commit: str, folder: Path) -> Path:
    """Put the package and the configs of a commit into a folder, and return the folder.

    A folder that exists is left as it is, so that it keeps its compiled kernels.
    """
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        archive = Path(draft).resolve() / "code.zip"
        if git("archive", "--output", archive, commit, "alner", "conf") is None:
            raise SystemExit(
                f"The commit {commit} is not in this checkout. In a shallow clone, run git fetch --unshallow."
            )
        with zipfile.ZipFile(archive) as files:
            files.extractall(Path(draft) / "code")
        (Path(draft) / "code").rename(folder)
    return folder


def environment_for(code: Path) -> dict[str, str]:
    """Return the environment in which Python takes alner from `code`, and tests and benchmarks from this checkout."""
    return os.environ | {"PYTHONPATH": f"{code.resolve()}{os.pathsep}{ROOT}", "PYTHONSAFEPATH": "1"}
