"""Work under an emulation of Windows' rules for open files. It needs Linux's /proc, and is no run on Windows."""

import inspect
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from alner import AlnerError, read, write
from alner.taggers import FrozenTransformerCRF

pytestmark = pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="there is no /proc")


def is_in_use(path):
    whole = os.path.realpath(path)
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if str(descriptor.readlink()) == whole:
                return True
    return f" {whole}\n" in Path("/proc/self/maps").read_text()


@pytest.fixture
def windows(monkeypatch):
    """A file that is open or mapped cannot be deleted, moved or replaced, and no folder can be replaced."""

    def guarded(function):
        def call(*paths, **options):
            is_platforms_own = any("filelock" in f.filename or "tempfile" in f.filename for f in inspect.stack(0)[1:4])
            if (
                not is_platforms_own
                and not options
                and (any(map(is_in_use, paths)) or any(map(os.path.isdir, paths[1:])))
            ):
                raise PermissionError(13, "The process cannot access the file", str(paths[-1]))
            return function(*paths, **options)

        return call

    for name in ("unlink", "remove", "replace", "rename"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    monkeypatch.delattr(tempfile, "NamedTemporaryFile")  # which cannot be opened a second time


def test_the_emulation_refuses(windows, file):
    with (path := file("a")).open(), pytest.raises(PermissionError):
        path.unlink()


def test_the_default_tagger_fills_its_cache(demo, tiny_encoder, tmp_path, windows):
    FrozenTransformerCRF(encoder=tiny_encoder, cache_dir=str(tmp_path)).prepare(demo[1].words)
    assert [path.suffix for path in tmp_path.glob("*/*/*")] == [".arrow"]


def test_an_empty_folder_is_written_into_and_a_mapped_pool_stays_whole(demo, tmp_path, windows):
    (tmp_path / "out").mkdir()
    write(demo[1].take([0]), tmp_path / "out", format="brat")
    assert len(read(tmp_path / "out")) == 1
    write(demo[1], pool := tmp_path / "pool.alner")
    mapped = read(pool)
    with pytest.raises(AlnerError, match="in use"):
        write(demo[0], pool)
    assert len(mapped) == len(read(pool)) == len(demo[1])
