import json
from pathlib import Path

import pytest

from alner import ActiveLearner, AlnerError, Corpus, read, write
from alner.taggers import FeatureCRF

FORMATS = {"jsonl": "b.jsonl", "conll": "b.tsv", "label_studio": "b.json", "doccano": "b.jsonl", "brat": "b"}


def labelled_from(gold, batch):
    spans = {"".join(sentence.text.split()): sentence.spans for sentence in gold}
    return batch.with_spans([spans["".join(sentence.text.split())] for sentence in batch])


def test_a_loop_through_files_never_asks_a_sentence_twice(alner, demo):
    write(demo[0].take(range(60)).without_labels(), "pool.jsonl")
    assert "20 sentences at random" in alner("select", "none", "pool.jsonl", "-n", 20, "-o", "0.jsonl")
    write(labelled_from(demo[0], read("0.jsonl")), "0.tsv")
    alner("fit", "0.tsv", "--tagger", "feature_crf", "-o", "model")
    alner("select", "model", "pool.jsonl", "--labelled", "0.tsv", "-n", 99, "-o", "1.json", "--to", "label_studio")
    tasks = json.loads(Path("1.json").read_text())
    first, second = ({sentence.text for sentence in read(name)} for name in ("0.jsonl", "1.json"))
    assert not first & second
    assert first | second == {sentence.text for sentence in read("pool.jsonl")}
    assert [task["data"]["rank"] for task in tasks] == list(range(1, len(tasks) + 1))
    scores = [task["predictions"][0]["score"] for task in tasks]
    assert sum(scores[:10]) < sum(scores[-10:])
    assert any(task["predictions"][0]["result"] for task in tasks)
    assert all(
        "annotations" not in task and read("pool.jsonl").row_of(task["data"]["id"]) is not None for task in tasks
    )
    write(demo[0], "all.tsv")
    assert "nothing is left" in alner(
        "select", "model", "pool.jsonl", "--labelled", "all.tsv", "-o", "2.jsonl", status=1
    )


@pytest.mark.parametrize("format", FORMATS)
def test_queries_are_written_and_taught_from_what_is_read_back(format, tmp_path):
    texts = ["Ann, of  Oslo, left. It rained.", "Bob saw Oslo."]
    learner, path = ActiveLearner(texts, ["X"], tagger=FeatureCRF()), tmp_path / FORMATS[format]
    write(learner.propose(3), path, format=format)
    batch = read(path, format=format)
    spans = [[(s.text.index("Oslo"), s.text.index("Oslo") + 4, "X")] if "Oslo" in s.text else [] for s in batch]
    assert learner.teach(batch.with_spans(spans)) == 3
    assert not learner.pending
    assert sorted(s.text[start:end] for s in learner.labelled() for start, end, _ in s.spans) == ["Oslo", "Oslo"]
    with pytest.raises(AlnerError, match="not in the pool"):
        learner.teach(Corpus.from_texts(["Other text."]).with_spans([[]]))


def test_suggestions_that_nobody_has_looked_at_finish_no_query(demo, fitted, tmp_path):
    learner = ActiveLearner(demo[1], tagger=fitted, suggest=True, self_training=False)
    write(learner.propose(5), tmp_path / "batch.jsonl")
    learner.teach(batch := read(tmp_path / "batch.jsonl"))
    assert (bool(batch.types), len(learner.pending), learner.engine.labelled_count) == (True, 5, 0)


@pytest.mark.parametrize("format", [*FORMATS, "prodigy", "uima", "conllu"])
def test_a_batch_that_nobody_has_checked_teaches_nothing(alner, demo, format):
    write(demo[0].take(range(40)), "done.jsonl")
    write(demo[0].without_labels(), "pool.jsonl")
    alner("fit", "done.jsonl", "--tagger", "feature_crf", "-o", "model")
    batch = FORMATS.get(format, "b.jsonl" if format == "prodigy" else "b.conllu" if format == "conllu" else "b")
    alner("select", "model", "pool.jsonl", "--labelled", "done.jsonl", "-n", 120, "-o", batch, "--to", format)
    assert "from 40 labelled sentences" in alner("fit", "done.jsonl", batch, "--tagger", "feature_crf", "-o", "next")
    assert "learnt from 40 labelled sentences" in Path("next/README.md").read_text()


def test_suggestions_go_where_they_look_like_labels_only_if_that_is_asked_for(alner, demo, fitted):
    write(demo[1].without_labels(), "pool.jsonl")
    fitted.save("model")
    alner("select", "model", "pool.jsonl", "-o", "plain", "--to", "brat")
    assert not list(Path("plain").glob("*.ann"))
    assert "Species" in Path("plain/annotation.conf").read_text()
    alner("select", "model", "pool.jsonl", "-o", "filled", "--to", "brat", "--suggestions")
    assert read("filled").types
    queries = ActiveLearner(demo[1], tagger=fitted, suggest=True, self_training=False).propose(9)
    for asked_for in (False, True):
        write(queries, "batch.jsonl", format="doccano", suggestions=asked_for)
        assert bool(read("batch.jsonl").types) == asked_for
