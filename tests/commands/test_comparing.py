"""Two models side by side, a benchmark over corpora, and annotators who are led astray."""

import json
from pathlib import Path

import numpy as np
import pytest

from alner import Corpus, Document, Span, read, write
from alner.corpus.demo import demo_corpus
from alner.taggers import Examples, FeatureCRF


def test_evaluate_lists_what_got_worse(alner):
    text = "Oslo and Bergen and Oslo are cold."
    oslo, bergen, again, cold = Span(0, 4, "LOC"), Span(9, 15, "LOC"), Span(20, 24, "LOC"), Span(29, 33, "LOC")
    for name, spans in {"gold": [oslo, bergen, again], "new": [bergen, cold], "old": [oslo, again]}.items():
        write(Corpus([Document.from_text("1", text, spans, "en")]), f"{name}.jsonl")
    said = alner("evaluate", "gold.jsonl", "new.jsonl", "old.jsonl")
    assert "only the first makes: 3\n     2  missed  LOC: Oslo\n     1  false   LOC: cold" in said
    back = json.loads(alner("evaluate", "gold.jsonl", "old.jsonl", "new.jsonl", "--json"))
    assert back["worse"] == [{"kind": "missed", "label": "LOC", "text": "Bergen", "times": 1}]


def test_two_models_are_compared_on_what_neither_has_learnt(alner):
    corpus = demo_corpus(300)
    for name, size in {"large": 200, "small": 10}.items():
        tagger = FeatureCRF("en")
        tagger.fit(Examples.of(corpus.take(range(size))), np.random.default_rng(0))
        tagger.save(name)
    write(corpus, "all.jsonl")
    write(corpus.take(range(200, 300)), "new.jsonl")
    write(corpus.take(range(10)), "learnt.jsonl")
    on_all, on_new = (
        json.loads(alner("evaluate", gold, "large", "small", "--json")) for gold in ("all.jsonl", "new.jsonl")
    )
    assert on_all["f1"] == on_new["f1"] > on_new["other"]["f1"] == on_all["other"]["f1"]
    assert on_all["f1_difference"]["low"] > 0
    assert "has learnt every" in alner("evaluate", "learnt.jsonl", "small", status=1)


@pytest.mark.slow
def test_the_benchmark_ranks_strategies_over_corpora(alner):
    corpus = demo_corpus(600)
    write(corpus.take(range(300)), "a.jsonl")
    write(corpus.take(range(300, 600)), "b.jsonl")
    short = ["model=feature_crf", "loop.budget=1200", "loop.batch_size=20", "seed=0,1", "output_dir=sweep"]
    alner("train", "experiment=benchmark", "data.train=a.jsonl,b.jsonl", *short)
    alner("report", "sweep", "--table", "table.md")
    assert "Over all corpora" in Path("report.html").read_text()
    assert "over 4 pairs of runs on 2 corpora" in Path("table.md").read_text()


@pytest.mark.parametrize("mistake", ["spurious", "accept"])
def test_simulated_annotators_add_wrong_spans(alner, mistake):
    write(corpus := demo_corpus(200), "pool.jsonl")
    short = ["model=feature_crf", "data.train=pool.jsonl", "loop.budget=600", "loop.seed_size=5", "output_dir=run"]
    alner("train", f"mistakes.{mistake}=1", *short)
    right = {sentence.text: set(sentence.spans) for sentence in corpus}
    labelled = read("run/labelled.jsonl")
    has_wrong = [bool(set(sentence.spans) - right[sentence.text]) for sentence in labelled]
    if mistake == "spurious":
        assert all(has_wrong) and all(right[sentence.text] <= set(sentence.spans) for sentence in labelled)
    else:
        in_seed_set = [not sentence.document.provenance.round for sentence in labelled]
        assert any(has_wrong) and not any(np.array(has_wrong)[in_seed_set])
