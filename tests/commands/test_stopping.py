from pathlib import Path

import pytest

from alner import read
from tests.commands.results import curve, results


def test_a_rule_stops_a_run_where_another_only_records_it(alner, small):
    rule = [*small, "loop.budget=120", "loop.audit_size=40", "stopping=target_f1", "stopping.target=0.3"]
    assert "The rule target_f1 stopped the run" in alner("train", *rule, "output_dir=stopped")
    alner("train", *rule, "loop.stop_early=false", "output_dir=recorded")
    stopped, recorded = results(Path("stopped"))[0], results(Path("recorded"))[0]
    assert stopped == recorded[: len(stopped)] != recorded
    assert [float(row["f1_low"]) >= 0.3 for row in stopped] == [False] * (len(stopped) - 1) + [True]
    assert stopped[0]["sentences"] == "50"
    assert "vsa" not in stopped[0]


@pytest.mark.slow
@pytest.mark.plots
def test_a_stream_grows_by_partitions_and_resumes(alner, small):
    stream = [*small, "model=hmm", "loop=stream", "loop.partitions=5", "loop.budget=130", "loop.audit_size=10"]
    assert "Stage: " in alner("train", *stream, "output_dir=whole")
    alner("train", *stream, "output_dir=part", "loop.budget=70")
    alner("train", "resume=part", "loop.budget=130")
    assert results(Path("part")) == results(Path("whole"))
    partitions = [int(row["partition"]) for row in curve(Path("whole"))]
    assert partitions[0] == 1 < partitions[-1]
    selected = [document for document in read("whole/labelled.jsonl").documents if not document.provenance.audit]
    assert all(int(each.meta["document"]) <= 60 * partitions[each.provenance.round] for each in selected)
    assert Path("whole/agreement.png").exists()


def test_a_stream_moves_on_when_intrinsic_fires(alner, small, monkeypatch):
    monkeypatch.setattr("alner.loop.Intrinsic.__call__", lambda _, history: len(history) % 2 == 0)
    alner(
        "train",
        *small,
        "model=hmm",
        "loop=stream",
        "loop.partitions=3",
        "stopping=intrinsic",
        "loop.budget=200",
        "output_dir=run",
    )
    assert [row["partition"] for row in curve(Path("run"))] == [*"112233"]


def test_a_validation_file_needs_no_labels(alner, small, file):
    file('{"text": "We saw otters near Loch Ness."}\n{"text": "Rain all day."}', "raw.jsonl")
    alner("train", *small, "data.validation=raw.jsonl", "output_dir=run")
    assert [(bool(row["sa"]), 0 < float(row["vsa"]) <= 1) for row in curve(Path("run"))] == [(0, 1), (1, 1), (1, 1)]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("stopping=target_f1", "Set loop.audit_size"),
        ("stopping=target_f1 stopping.target=80", "at most 1"),
        ("stopping=intrinsic loop.monitor=false", "Turn loop.monitor on"),
        ("loop=stream loop.partitions=1", "loop.partitions is 1"),
    ],
)
def test_bad_settings(alner, small, overrides, message):
    assert message in alner("train", *small, *overrides.split(), status=1)
