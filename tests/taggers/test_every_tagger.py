"""One harness for all taggers."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from alner import AlnerError, Corpus, Document, Span, evaluate, load_model
from alner.acquisition import Margin
from alner.corpus import Words
from alner.taggers import Example, Examples, FeatureCRF, FrozenTransformerCRF

RNG = np.random.default_rng(0)


@pytest.fixture(params=["feature_crf", "frozen_transformer_crf"])
def new(request, tiny_encoder):
    if request.param == "feature_crf":
        return FeatureCRF
    return lambda **options: FrozenTransformerCRF(encoder=tiny_encoder, **options)


def corpus_of(*sentences):
    """Words are split at spaces, and one written `word/Type` is an entity."""
    documents = []
    for sentence in sentences:
        pairs = [token.partition("/")[::2] for token in sentence.split(" ")]
        spans = [Span(i, i + 1, label) for i, (_, label) in enumerate(pairs) if label]
        documents.append(Document.from_words(str(len(documents)), [[word for word, _ in pairs]], spans))
    return Corpus(documents)


CITIES = corpus_of(
    *[f"{a} {b}/City {c}" for a in ("in", "rain") for b in ("Oslo", "Lima") for c in ("rain", "in")], "rain in rain"
)


def fit(tagger, corpus):
    tagger.fit(Examples.of(corpus), RNG)
    return tagger


def marginals(tagger, words):
    return torch.cat([posterior.marginals() for posterior in tagger.posteriors(words)])


@pytest.mark.parametrize("scheme", ["BIOES", "IOB2"])
def test_learns_its_examples_and_generalises(new, demo, scheme):
    tagger = fit(new(scheme=scheme), demo[0])
    assert evaluate(demo[0], tagger.label(demo[0])).f1 > 0.98
    assert evaluate(demo[1], tagger.label(demo[1])).f1 > 0.7


def test_a_batch_equals_single_sentences(new, demo):
    tagger, words = fit(new(), demo[0].take(range(30))), demo[1].words
    singles = [marginals(tagger, Words.of([sentence])) for sentence in words]
    torch.testing.assert_close(marginals(tagger, words), torch.cat(singles), atol=0.01, rtol=0)


def test_a_reloaded_model_equals_the_original_and_fits_on_alike(new, demo, tmp_path):
    tagger = fit(new(), demo[0].take(range(20)))
    tagger.save(tmp_path)
    loaded = load_model(tmp_path)
    assert torch.equal(marginals(loaded, demo[1].words), marginals(tagger, demo[1].words))
    more = demo[0].take(range(40))
    assert torch.equal(marginals(fit(loaded, more), demo[1].words), marginals(fit(tagger, more), demo[1].words))
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_a_model_loads_in_a_fresh_process(new, tmp_path):
    fit(new(), CITIES).save(tmp_path)
    code = "import alner, json, sys; print(json.dumps(alner.load_model(sys.argv[1]).predict(['rain in Lima'])))"
    assert json.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path])) == [[[8, 12, "City"]]]


def test_the_number_of_threads_changes_no_bit(new, demo, on_threads):
    one, two = (on_threads(n, lambda: fit(new(), demo[0]).weights()) for n in (1, 2))
    assert all(np.array_equal(one[name], two[name]) for name in one)


def test_a_warm_start_keeps_what_was_learnt_when_types_and_words_come(new, monkeypatch):
    more = Corpus([*CITIES.documents, *corpus_of("an otter/Animal").documents])
    warm = fit(new(), CITIES)
    with monkeypatch.context() as patch:
        patch.setattr("alner.taggers.linear_crf.minimise", lambda loss, start, *_: start)
        assert evaluate(CITIES, fit(warm, more).label(CITIES)).f1 == 1
        assert evaluate(CITIES, fit(new(), more).label(CITIES)).f1 == 0
    assert fit(warm, more).predict(["an otter"]) == [[(3, 8, "Animal")]]


def test_tokens_that_were_not_asked_are_no_negatives(new):
    unasked = [Example(["in", "Oslo", "rain"], [], np.array([True, False, True]))] * 20
    tagger = new()
    tagger.fit(Examples([*Examples.of(CITIES).items, *unasked]), RNG)
    assert tagger.predict(["in Oslo rain"]) == [[(3, 7, "City")]]


@pytest.mark.parametrize("odd", ["\u200b", "\u00ad", "\u0301", "\ufffd", "\u00a0", "[SEP]", "http:" + "a.b-" * 400])
def test_one_tag_a_token_whatever_the_token(new, odd):
    corpus = corpus_of(f"{odd} in Oslo/City rain {odd}")
    tagger = fit(new(), Corpus([*CITIES.documents, *corpus.documents]))
    assert len(marginals(tagger, corpus.words)) == 5
    assert tagger.spans(corpus) == [list(corpus[0].spans)]


def test_a_sentence_of_2000_tokens_is_never_cut(new):
    long = corpus_of(" ".join(["rain", "in", "Oslo/City", "in", "rain", "in", "Lima/City", "Oslo/City"] * 250))
    tagger = fit(new(), Corpus([*CITIES.documents, *long.documents]))
    assert tagger.spans(long) == [list(long[0].spans)]
    ends = Words.of([[*long[0].words, word] for word in ("rain", "Quito")])
    known, unknown = Margin("sum")(tagger, ends, RNG)
    assert np.isfinite(known)
    assert unknown > known


@pytest.mark.parametrize("before", ["👍🏽", "cafe\u0301", "rain.\r\n\r\nrain"])
def test_predictions_are_offsets_into_the_text(new, before):
    text = f"{before} in Oslo rain"
    assert "Oslo" in [text[start:end] for start, end, _ in fit(new(), CITIES).predict(["", text])[1]]


def test_no_entity_in_any_example(new):
    assert fit(new(), corpus_of("just rain")).predict(["in Oslo"]) == [[]]


def test_plain_tags(new):
    corpus = Corpus(corpus_of("the/D dogs/N bark/V", "big/A old/A dogs/N").documents, kind="tags")
    predicted = fit(new(), corpus).label(corpus)
    assert (predicted.kind, evaluate(corpus, predicted).f1) == ("tags", 1)


def test_token_vectors_are_alike_for_alike_tokens(new):
    words = Words.of([["in", "Oslo", "rain"], ["in", "Oslo", "in"], ["by", "42", "%"]])
    first, second, other = torch.from_numpy(fit(new(), CITIES).token_vectors(words, np.array([1, 4, 7])))
    assert torch.cosine_similarity(first, second, dim=0) > torch.cosine_similarity(first, other, dim=0) + 0.3


def test_misuse_is_explained(new):
    with pytest.raises(AlnerError, match="not been fitted"):
        new().predict(["rain"])
    with pytest.raises(AlnerError, match=r"predict\(\[text\]\)"):
        fit(new(), CITIES).predict("rain")
    with pytest.raises(AlnerError, match="l2 is -1"):
        new(l2=-1)
