import numpy as np
import pytest
import torch

from alner import AlnerError, Span, load_model, shipping
from alner.metrics import score_spans
from alner.shipping.huggingface import STRATEGY, _Classifier
from alner.shipping.token_classifier import fit_plain_weights, subword_tags
from alner.taggers import Examples, TransformerCRF
from alner.taggers.neural.encoder_bodies import TopLayers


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
    assert len({path.stat().st_mode for path in (tmp_path / "out").iterdir()}) == 1
    assert "tokens a second" not in (tmp_path / "out" / "README.md").read_text()


@pytest.mark.parametrize("can_split", [True, False])
def test_a_token_classifier_is_saved_and_learns_the_taggers_tags(demo, tiny, tmp_path, monkeypatch, can_split):
    monkeypatch.setattr(TopLayers, "can_split", lambda _: can_split)
    tagger = TransformerCRF(**tiny["transformer_crf"], scheme="IOB2")
    short = demo[0].take(row for row, sentence in enumerate(demo[0]) if len(sentence.text) < 60).take(range(40))
    tagger.fit(Examples.of(short), np.random.default_rng(0))
    windows = list(tagger.encoder.subwords.windows(short.words))
    targets = subword_tags(tagger, short.words, windows)
    marginals = tagger.posterior(short.words).marginals()

    def wrong(model):
        classifier = _Classifier.of(model).model
        tags = [classifier(torch.from_numpy(window.ids)[None]).logits[0].argmax(1) for window in windows]
        return sum(int(((own != right) & (right >= 0)).sum()) for own, right in zip(tags, targets, strict=True))

    before = wrong(tagger)
    tagger.plain_weights = fit_plain_weights(tagger, short.words, np.random.default_rng(0))
    tagger.save(tmp_path)
    loaded = load_model(tmp_path)
    assert wrong(loaded) < before / 10
    assert torch.equal(loaded.posterior(short.words).marginals(), marginals)
    tagger.fit(Examples.of(short.take([0])), np.random.default_rng(0))
    assert not tagger.plain_weights


def test_only_a_fine_tuned_model_can_be_written(fitted, tmp_path):
    with pytest.raises(AlnerError, match="--kind fine_tuned"):
        shipping.write_token_classifier(fitted, tmp_path)
