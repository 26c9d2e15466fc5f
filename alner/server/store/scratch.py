"""Temporary files. Each process has a folder of its own, which it keeps locked for as long as it lives."""

import shutil
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path

import filelock


def own_folder(parent: Path) -> Path:
    return _claim(parent.resolve())[0]


def clear_abandoned(parent: Path) -> None:
    """A process that was killed may have left text there."""
    for folder in filter(Path.is_dir, parent.glob("*")):
        with suppress(filelock.Timeout, OSError):
            with _lock(folder) as lock:
                shutil.rmtree(folder, ignore_errors=True)
            Path(lock.lock_file).unlink()


@cache
def _claim(parent: Path) -> tuple[Path, filelock.BaseFileLock]:
    clear_abandoned(parent)
    (lock := _lock(folder := parent / uuid.uuid4().hex)).acquire()
    folder.mkdir()
    return folder, lock


def _lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder.with_suffix(".lock"), timeout=0, thread_local=False)
