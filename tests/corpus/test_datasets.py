import datasets
import pytest

from alner import AlnerError, read
from alner.corpus import read_dataset
from alner.settings import compose, load_splits


@pytest.fixture
def table():
    features = {"tokens": datasets.List(datasets.Value("string"))}
    features["ner_tags"] = datasets.List(datasets.ClassLabel(names=["O", "B-LOC", "I-LOC"]))
    rows = {"tokens": [["in", "New", "York"], [], ["no", "idea"]], "ner_tags": [[0, 1, 2], [], [0, -1]]}
    return datasets.Dataset.from_dict(rows, features=datasets.Features(features))


def test_a_saved_split(table, tmp_path):
    table.save_to_disk(tmp_path / "split")
    corpus = read(tmp_path / "split")
    assert [(s.text, s.spans, s.unlabelled) for s in corpus] == [
        ("in New York", ((3, 11, "LOC"),), ()),
        ("no idea", (), ((3, 7),)),
    ]


@pytest.mark.parametrize("key", ["data.train", "data.dataset"])
def test_a_saved_dataset_brings_its_splits(table, tmp_path, key):
    datasets.DatasetDict(train=table, validation=table.select([0]), test=table.select([2])).save_to_disk(tmp_path)
    splits = load_splits(compose([f"{key}={tmp_path}"]).data)
    assert {part: len(corpus) for part, corpus in splits.all.items()} == {"train": 2, "test": 1, "dev": 1}


def test_a_folder_of_parquet_files_as_on_the_hub(table, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    for split in ("train", "test"):
        table.to_parquet(tmp_path / "repository" / f"{split}.parquet")
    corpora = read_dataset(tmp_path / "repository")
    assert {split: corpus.types for split, corpus in corpora.items()} == {"train": ["LOC"], "test": ["LOC"]}


def test_a_preset_asks_the_hub_for_its_name(table, monkeypatch):
    calls = []
    monkeypatch.setattr(
        datasets, "load_dataset", lambda *a, **k: calls.append((a, k)) or {"train": table, "test": table.select([2])}
    )
    assert load_splits(compose(["data=wikiann", "data.language=no"]).data).train.language == "no"
    assert calls == [(("unimelb-nlp/wikiann", "no"), {"revision": None})]


def test_a_failed_download_is_one_message(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError("no route\nand much more")

    monkeypatch.setattr(datasets, "load_dataset", refuse)
    with pytest.raises(AlnerError, match=r"'some/name' could not be loaded \(no route\)"):
        read_dataset("some/name")


def test_numbers_without_names_and_unknown_columns(tmp_path):
    datasets.Dataset.from_dict({"tokens": [["a"]], "tags": [[1]]}).save_to_disk(tmp_path)
    with pytest.raises(AlnerError, match="the tag 1 has no name"):
        read(tmp_path)
    with pytest.raises(AlnerError, match="one of: tokens, tags"):
        read(tmp_path, tag_column="chunks")


def test_a_published_dataset(shared):
    corpus = read(shared / "formats" / "hf_arrow")
    assert (len(corpus), corpus.types) == (465, ["g", "i", "o", "p", "t"])
