import json
import shutil
import socket
from pathlib import Path

import datasets
import pytest

from alner import load_model, write

pytestmark = pytest.mark.slow

COMMIT = "c0ffee" * 6 + "c0ff"


@pytest.fixture
def hub(tiny_encoder, demo, tmp_path, monkeypatch):
    """Stands in for the Hub, until it is undone."""
    monkeypatch.setenv("ALNER_DOWNLOADS", str(tmp_path / "downloads"))
    snapshot = shutil.copytree(tiny_encoder, tmp_path / "hub" / COMMIT)
    for name, corpus in zip(("train", "test"), demo, strict=True):
        write(corpus, tmp_path / "hub" / name, format="huggingface")
    splits = datasets.DatasetDict(
        {name: datasets.load_from_disk(tmp_path / "hub" / name) for name in ("train", "test")}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
        patch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: snapshot / "config.json")
        patch.setattr(datasets, "load_dataset", lambda *_, **__: splits)
        yield patch


def cut_the_network(hub, monkeypatch):
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    hub.undo()
    shutil.rmtree("hub")
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    return attempts


def test_after_a_download_every_command_works_and_none_tries_the_network(alner, hub, files, monkeypatch, caplog):
    for name in ("default", "wnut17", "default"):
        alner("download", name)
    attempts = cut_the_network(hub, monkeypatch)
    said = alner("train", "data=wnut17", "loop.budget=300", "output_dir=run")
    said += alner("train", "resume=run", "loop.budget=1200")
    said += alner("predict", "run", files / "test.tsv", "-o", "out.jsonl")
    said += alner("evaluate", files / "test.tsv", "out.jsonl")
    said += alner("convert", "out.jsonl", "out", "--to", "huggingface")
    said += alner("report", "run")
    assert "doubts" in alner("check", files / "test.tsv", "--model", "run")
    assert attempts == []
    assert json.loads(Path("run/provenance.json").read_text())["tagger"]["revision"] == COMMIT
    names = {span["text"][span["spans"][0]["start"] : span["spans"][0]["end"]] for span in records() if span["spans"]}
    logs = (
        said + caplog.text + Path("run/report.txt").read_text() + Path("report.html").read_text().partition("data:")[0]
    )
    assert not [name for name in names if len(name) > 6 and name in logs]


def records():
    return map(json.loads, Path("run/labelled.jsonl").read_text().splitlines())


def test_a_model_that_was_trained_online_takes_the_download_and_no_changed_one(alner, hub, small, monkeypatch):
    alner("train", *small, "model=frozen_transformer_crf", "model.encoder=some/encoder", "output_dir=run")
    texts = [record["text"] for record in records()]
    assert any(online := load_model("run").predict(texts))
    assert "model.encoder=copy" in alner("download", "some/encoder", "-o", "copy")
    assert "something here already" in alner("download", "other/encoder", "-o", "copy", status=1)
    cut_the_network(hub, monkeypatch)
    assert load_model("run", encoder="copy").predict(texts) == online
    Path("copy/config.json").write_text(Path("copy/config.json").read_text() + " ")
    Path("new.txt").write_text("Some text.")
    assert "not those that the model was trained with" in alner(
        "predict", "run", "new.txt", "-o", "o.jsonl", "--encoder", "copy", status=1
    )


def test_the_hubs_libraries_send_no_telemetry():
    from huggingface_hub import constants

    assert constants.HF_HUB_DISABLE_TELEMETRY
    assert not datasets.config.HF_UPDATE_DOWNLOAD_COUNTS
