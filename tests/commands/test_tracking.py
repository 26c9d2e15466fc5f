import sys
from pathlib import Path
from typing import ClassVar

import pytest

from alner.loop import Callback
from alner.loop.simulated.trackers import Tracker
from alner.settings import compose, run
from tests.commands.results import results


class Flaky(Tracker):
    name = "flaky"
    records: ClassVar = []

    def __init__(self, fails=False):
        self.fails = fails

    def open(self, run, record):
        self.records.extend([] if record else [[]])
        return record or str(len(self.records) - 1)

    def send(self, point):
        if self.fails and point["round"]:
            raise ConnectionError("it is down")
        self.records[int(self._record)].append(point["round"])

    def close(self, is_finished):
        pass


class Refusing(Flaky):
    def open(self, run, record):
        raise ConnectionError("it is down")


@pytest.fixture(autouse=True)
def _no_records():
    Flaky.records.clear()


def test_callbacks_follow_a_run_and_a_tracker_catches_up_in_one_record(alner, small, caplog):
    calls = []

    class Noting(Callback):
        on_start = on_round = on_end = calls.append

    run(compose([*small, "output_dir=run"]), callbacks=[Noting(), Flaky(fails=True)])
    assert (calls[0].settings["model"], [point["round"] for point in calls[1:-1]], calls[-1]) == (
        "FeatureCRF",
        [0, 1, 2],
        True,
    )
    assert "it is down" in caplog.text
    alner("train", "resume=run", "loop.budget=40", f"tracker._target_={__name__}.Flaky")
    assert Flaky.records == [[0, 1, 2, 3]]


def test_a_missing_library_is_named_before_anything_is_written(alner, small, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    assert "pip install 'alner[wandb]'" in alner("train", *small, "tracker=wandb", "output_dir=run", status=1)
    assert not Path("run").exists()


def test_raising_a_sweeps_budget_continues_its_runs_unless_budgets_are_compared(alner, small):
    small = [each for each in small if not each.startswith("loop.budget=")]
    alner("train", "-m", *small, "loop.budget=10,20", "output_dir=both")
    assert [len(Path(f"both/{job}/curve.csv").read_text().splitlines()) for job in (0, 1)] == [2, 3]
    alner("train", "-m", *small, "loop.budget=10", "output_dir=sweep")
    assert "going on after round 0" in alner("train", "-m", *small, "loop.budget=20", "output_dir=sweep")
    assert [results(path.parent) for path in Path("sweep").glob("*/config.yaml")] == [results(Path("both/1"))]


def test_a_trackers_refusal_leaves_a_finished_run_as_it_was(alner, small):
    alner("train", *small, "output_dir=run")
    config = Path("run/config.yaml").read_text()
    assert "it is down" in alner(
        "train", "resume=run", "loop.budget=40", f"tracker._target_={__name__}.Refusing", status=1
    )
    assert (Path("run/config.yaml").read_text(), Path("run/finished.json").exists()) == (config, True)


@pytest.mark.slow
def test_a_finished_sweep_is_sent_once_and_its_report_names_what_is_left_out(alner, small):
    sweep = ["train", "-m", *small, "seed=0,1", "output_dir=sweep"]
    alner(*sweep)
    for is_sent in (False, True):
        assert ("going on" in alner(*sweep, f"tracker._target_={__name__}.Flaky")) != is_sent
    assert Flaky.records == [[0, 1, 2], [0, 1, 2]]
    Path("sweep/1/finished.json").unlink()
    assert "1 is left out, since it is unfinished" in alner("report", "sweep")
