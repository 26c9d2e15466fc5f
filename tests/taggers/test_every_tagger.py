"""One harness for all taggers."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from alner import AlnerError, Corpus, Span, evaluate, load_model, registry
from alner.acquisition import Margin
from alner.corpus import Words
from alner.taggers import Example, Examples, SpanPredictor
from tests.taggers.samples import CITIES, corpus_of, fit, marginals

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("scheme", ["BIOES", "IOB2"])
def test_overfits_a_tiny_set(new, scheme):
    corpus = corpus_of(
        "in Oslo/City we saw an otter/Animal", "Lima/City Oslo/City", "we saw rain", "Big Bay", "a Big Bay"
    )
    corpus = corpus.with_spans([*(s.spans for s in corpus.take(range(3))), [Span(0, 7, "City")], [Span(2, 9, "City")]])
    tagger = new(scheme=scheme)
    tagger.fit(Examples(Examples.of(corpus).items * 3), RNG)
    assert evaluate(corpus, tagger.label(corpus)).f1 == 1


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


@pytest.mark.slow
def test_models_load_in_a_fresh_process(tiny, tmp_path):
    for name, kind in registry.taggers.items():
        fit(kind(**tiny[name]), CITIES).save(tmp_path / name)
    predictions = "[alner.load_model(path).predict(['in Lima in']) for path in sys.argv[1:]]"
    code = f"import alner, json, sys; print(json.dumps({predictions}))"
    found = json.loads(subprocess.check_output([sys.executable, "-c", code, *tmp_path.iterdir()]))
    assert found == [[[[3, 7, "City"]]]] * len(registry.taggers)


def test_a_fit_neither_reads_nor_moves_the_global_generators(new):
    weights = []
    for seed in (1, 2):
        before = torch.manual_seed(seed).get_state()
        weights.append(fit(new(), CITIES).weights())
        assert torch.equal(torch.get_rng_state(), before)
    assert all(np.array_equal(array, weights[1][name]) for name, array in weights[0].items())


def test_a_type_that_comes_later_is_learnt_and_earlier_sentences_are_no_negatives_for_it(new):
    earlier = [replace(e, known=frozenset({"City"})) for e in Examples.of(corpus_of(*["an otter"] * 6)).items]
    later = Examples.of(corpus_of(*["an otter/Animal", "in rain"] * 3)).items
    tagger = fit(new(), CITIES)
    tagger.fit(Examples([*Examples.of(CITIES).items, *earlier, *later]), RNG)
    assert tagger.predict(["an otter", "in Oslo rain"]) == [[(3, 8, "Animal")], [(3, 7, "City")]]


def test_no_token_was_asked(new):
    tagger = new()
    tagger.fit(Examples([Example(["in", "Oslo"], [], np.array([False, False]))], more_types=("City",)), RNG)
    assert marginals(tagger, CITIES.words).sum(1).tolist() == pytest.approx([1] * len(CITIES.words.ids))


def test_tokens_that_were_not_asked_are_no_negatives(new):
    unasked = [Example(["in", "Oslo", "rain"], [], np.array([True, False, True]))] * 20
    tagger = new()
    tagger.fit(Examples([*Examples.of(CITIES).items, *unasked]), RNG)
    assert tagger.predict(["in Oslo rain"]) == [[(3, 7, "City")]]


def test_one_tag_a_token_whatever_the_token(new):
    odd = ["\u200b", "\u00ad", "\u0301", "\ufffd", "\u00a0", "[SEP]", "http:" + "a.b-" * 400]
    corpus = corpus_of(*(f"{token} in Oslo/City rain {token}" for token in odd))
    tagger = fit(new(), Corpus([*CITIES.documents, *corpus.documents]))
    assert len(marginals(tagger, corpus.words)) == 5 * len(odd)
    assert tagger.spans(corpus) == [list(sentence.spans) for sentence in corpus]


def test_a_sentence_of_2000_tokens_is_never_cut(new):
    long = corpus_of(" ".join(["rain", "in", "Oslo/City", "in", "rain", "in", "Lima/City", "Oslo/City"] * 250))
    tagger = fit(new(), Corpus([*CITIES.documents] * 30 + [*long.documents] * 2))
    (found,) = tagger.spans(long)
    assert len(set(found) ^ set(long[0].spans)) <= 2  # of 750; a tiny network may miss one, and a window has five
    assert found[-3:] == list(long[0].spans[-3:])
    known, unknown = Margin("sum")(tagger, Words.of([[*long[0].words, word] for word in ("rain", "Quito")]), RNG)
    assert np.isfinite(known)
    assert unknown != known


def test_predictions_are_offsets_into_the_text(new):
    texts = [f"{before} in Oslo rain" for before in ("👍🏽", "cafe\u0301", "rain.\r\n\r\nrain")]
    nothing, *found = fit(new(), CITIES).predict(["", *texts])
    assert nothing == []
    assert all("Oslo" in [text[s.start : s.end] for s in spans] for text, spans in zip(texts, found, strict=True))


def test_every_tagger_finds_scored_spans_counted_from_each_sentence(new):
    tagger, sentences = fit(new(), CITIES), Corpus.from_texts(["rain in rain\n\nin Oslo rain", "rain Lima in"])
    found = tagger.find_spans(sentences)
    assert isinstance(tagger, SpanPredictor)
    assert [[scored.span for scored in spans] for spans in found] == [[], [(3, 7, "City")], [(5, 9, "City")]]
    assert all(0 < scored.score <= 1 for spans in found for scored in spans)
    if tagger.gives_probabilities:
        single = marginals(tagger, sentences.words)[[4, 7], tagger.tagset.names.index("S-City")]
        assert [found[1][0].score, found[2][0].score] == pytest.approx(single.tolist(), abs=1e-4)


def test_no_entity_in_any_example(new):
    assert fit(new(), corpus_of("just rain")).predict(["in Oslo"]) == [[]]


def test_plain_tags(new):
    corpus = Corpus(corpus_of("the/D dogs/N bark/V", "big/A old/A dogs/N").documents, kind="tags")
    predicted = fit(new(), corpus).label(corpus)
    assert (predicted.kind, evaluate(corpus, predicted).f1) == ("tags", 1)


def test_token_vectors_are_alike_for_alike_tokens(new):
    words = Words.of([["in", "Oslo", "rain"], ["in", "Oslo", "in"], ["rain", "in", "rain"]])
    first, second, other = torch.from_numpy(fit(new(), CITIES).token_vectors(words, np.array([1, 4, 7])))
    assert torch.cosine_similarity(first, second, dim=0) > torch.cosine_similarity(first, other, dim=0) + 0.3


def test_misuse_is_explained(new):
    with pytest.raises(AlnerError, match="not been fitted"):
        new().predict(["rain"])
    with pytest.raises(AlnerError, match=r"predict\(\[text\]\)"):
        fit(new(), CITIES).predict("rain")
    with pytest.raises(AlnerError, match="`scheme` is 'IOB3'"):
        new(scheme="IOB3")
