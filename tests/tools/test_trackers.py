"""Each real tracker, on a local store or offline, through a run that is resumed."""

import json

from alner.settings import compose, run


def resumed(folder, *tracker):
    sizes = ["loop.budget_unit=sentences", "loop.seed_size=10", "loop.batch_size=10", "loop.budget=20"]
    run(compose(["model=feature_crf", *sizes, *tracker, f"output_dir={folder}"]))
    again = [f"resume={folder}", "loop.budget=40"]
    return [round(point["f1"], 4) for point in run(compose(again), again).curve]


def test_tensorboard(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    scores = resumed(tmp_path / "run", "tracker=tensorboard")
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload().Scalars("f1")
    assert [(event.step, round(event.value, 4)) for event in events] == list(enumerate(scores))


def test_mlflow(tmp_path):
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    scores = resumed(tmp_path / "run", "tracker=mlflow", f"tracker.uri={uri}")
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    (record,) = client.search_runs(client.get_experiment_by_name("alner").experiment_id)
    assert [round(metric.value, 4) for metric in client.get_metric_history(record.info.run_id, "f1")] == scores
    assert (record.info.status, record.data.params["model"], record.data.tags["resumed.loop.budget"]) == (
        "FINISHED",
        "FeatureCRF",
        "40.0",
    )


def test_mlflow_keeps_its_file_from_any_folder_and_another_store_gets_every_round(tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(tmp_path)
    scores = resumed(tmp_path / "run", "tracker=mlflow")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for change in ([], ["tracker=mlflow", f"tracker.uri=sqlite:///{tmp_path}/team.db", "tracker.experiment=paper"]):
        again = ["resume=../run", *change]
        run(compose(again), again)
    from mlflow import MlflowClient

    assert not (tmp_path / "elsewhere" / "mlflow.db").exists()
    for store, experiment in {"mlflow": "alner", "team": "paper"}.items():
        client = MlflowClient(f"sqlite:///{tmp_path}/{store}.db")
        (record,) = client.search_runs(client.get_experiment_by_name(experiment).experiment_id)
        assert [round(metric.value, 4) for metric in client.get_metric_history(record.info.run_id, "f1")] == scores


def test_wandb(tmp_path, monkeypatch):
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "home"))
    resumed(tmp_path / "run", "tracker=wandb", "tracker.mode=offline")
    noted = json.loads((tmp_path / "run" / "tracker-wandb.json").read_text())
    parts = list((tmp_path / "run" / "wandb").glob("offline-run-*/*.wandb"))
    assert (noted["rounds"], {part.name for part in parts}) == (4, {f"run-{noted['record']}.wandb"})
    assert all(b"macro_f1" in part.read_bytes() for part in parts)
