import numpy as np
import pytest

from alner import AlnerError, Span, load_model, shipping
from alner.metrics import score_spans
from alner.shipping.huggingface import STRATEGY, _Classifier
from alner.shipping.plain_head import _subwords, fit_plain_head
from alner.taggers import Examples, TransformerCRF


def test_the_pipeline_loads_it_and_scores_what_was_reported(fine_tuned, demo, tmp_path, monkeypatch):
    from transformers import pipeline

    monkeypatch.setattr(fine_tuned, "facts", {**fine_tuned.facts, "tokens_per_second": 1000})
    test = demo[1].take(range(40))
    f1 = shipping.write_token_classifier(fine_tuned, tmp_path / "out", test=test)
    tag = pipeline("token-classification", str(tmp_path / "out"), aggregation_strategy=STRATEGY)
    spans = [[Span(e["start"], e["end"], e["entity_group"]) for e in each] for each in tag([s.text for s in test])]
    right = [sentence.spans for sentence in test]
    assert f1["without_crf"] == pytest.approx(score_spans(right, spans).f1) and f1["without_crf"] > 0
    assert f"the same sentences is {f1['without_crf']:.3f}" in (tmp_path / "out" / "README.md").read_text()
    assert "tokens a second" not in (tmp_path / "out" / "README.md").read_text()


def test_a_plain_head_is_saved_and_tags_subwords_better_than_the_crfs_own_scores(demo, tiny, tmp_path):
    tagger = TransformerCRF(**tiny["transformer_crf"], scheme="IOB2")
    short = demo[0].take(row for row, sentence in enumerate(demo[0]) if len(sentence.text) < 60)
    tagger.fit(Examples.of(short), np.random.default_rng(0))
    tags = np.concatenate([posterior.best_path().numpy() for posterior in tagger.posteriors(short.words)])
    vectors, targets = _subwords(tagger, short.words, tags)

    def right(model):
        return int((_Classifier.of(model).model.classifier(vectors).argmax(1) == targets).sum())

    before = right(tagger)
    tagger.plain_head = fit_plain_head(tagger, short.words)
    tagger.save(tmp_path)
    assert right(load_model(tmp_path)) > before
    tagger.fit(Examples.of(short.take([0])), np.random.default_rng(0))
    assert tagger.plain_head is None


def test_only_a_fine_tuned_model_can_be_written(fitted, tmp_path):
    with pytest.raises(AlnerError, match="--kind fine_tuned"):
        shipping.write_token_classifier(fitted, tmp_path)
