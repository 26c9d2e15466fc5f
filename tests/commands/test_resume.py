import itertools
import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.commands.results import curve, results, snapshot

pytestmark = pytest.mark.slow


class Killed(BaseException):
    pass


def test_a_kill_in_the_middle_of_any_write(alner, small, monkeypatch):
    """Each write in turn is left half done, with no clean-up after it, as by a kill."""
    small = [*small, "loop.budget=20"]
    alner("train", *small, "output_dir=unbroken")
    rename = Path.replace
    for fatal in itertools.count():
        folder, writes = Path(f"run{fatal}"), itertools.count()

        def replace(draft, target, fatal=fatal, writes=writes):
            if next(writes) < fatal:
                return rename(draft, target)
            draft.with_name(f".half{draft.name}").write_bytes(draft.read_bytes()[:20])
            raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            try:
                alner("train", *small, f"output_dir={folder}")
                break
            except Killed:
                pass
        alner(
            "train", *([f"resume={folder}"] if (folder / "config.yaml").exists() else [*small, f"output_dir={folder}"])
        )
        assert results(folder) == results(Path("unbroken")), fatal
        assert not list(folder.rglob("*.draft"))
    assert fatal > 12


def test_a_real_kill_of_the_default_tagger(alner, small, tiny_encoder):
    overrides = [*small, "model=frozen_transformer_crf", f"model.encoder={tiny_encoder}", "loop.budget=150"]
    alner("train", *overrides, "output_dir=unbroken")
    command = [sys.executable, "-m", "alner.train", *overrides, "output_dir=run", "model.cache_dir=cold"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("run/curve.csv").exists():
            time.sleep(0.005)
        process.kill()
    assert 0 < len(curve(Path("run"))) < 15
    alner("train", "resume=run")
    assert results(Path("run")) == results(Path("unbroken"))


def test_a_larger_budget_goes_on_from_another_folder(alner, small, files, monkeypatch):
    shutil.copy(files / "train.tsv", "train.tsv")
    alner("train", *small, "output_dir=whole")
    alner("train", *small, "data.train=train.tsv", "loop.budget=15", "output_dir=part")
    monkeypatch.chdir("whole")
    alner("train", "resume=../part", "loop.budget=30")
    alner("train", "resume=../part")
    assert results(Path("../part")) == results(Path())


@pytest.mark.parametrize("name", ["state/state.json", "provenance.json"])
def test_a_newer_format_is_refused(alner, small, name):
    alner("train", *small, "output_dir=run")
    path = Path("run") / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    before = snapshot(Path("run"))
    assert "format version 99" in alner("train", "resume=run", "loop.budget=50", status=1)
    assert snapshot(Path("run")) == before


def test_other_settings_or_data_are_refused(alner, small, files):
    shutil.copy(files / "train.tsv", "train.tsv")
    alner("train", *small, "data.train=train.tsv", "output_dir=run")
    assert "seed cannot change" in alner("train", "resume=run", "seed=3", status=1)
    Path("train.tsv").write_text(Path("train.tsv").read_text().replace("B-Gear", "B-Date", 1))
    assert "the train data differ" in alner("train", "resume=run", status=1)
