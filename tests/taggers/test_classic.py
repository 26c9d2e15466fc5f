import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.naive_bayes import MultinomialNB

from alner import ActiveLearner, AlnerError, Corpus, evaluate
from alner.acquisition import Entropy, Margin
from alner.taggers import HMM, SVM, MaxEnt, NaiveBayes
from alner.taggers.features import WordFeatures
from tests.taggers.samples import CITIES, corpus_of, fit, marginals


@pytest.mark.parametrize("kind", [MaxEnt, NaiveBayes, SVM, HMM])
def test_generalises(kind, demo):
    assert evaluate(demo[1], fit(kind(), demo[0]).label(demo[1])).f1 > 0.6


def test_a_classifier_sees_the_features_of_a_token_and_its_neighbours():
    corpus = Corpus(corpus_of("the/D dogs/N bark/V", "big/A old/A dogs/N", "bark/N").documents, kind="tags")
    names = WordFeatures("en").names
    rows = [
        {f"{j - i} {name}": 1 for j, other in enumerate(words) if abs(j - i) <= 1 for name in names(other)}
        for words in corpus.words
        for i in range(len(words))
    ]
    every = {f"{step} {name}": 1 for step in (-1, 0, 1) for word in corpus.words.vocabulary for name in names(word)}
    inputs = DictVectorizer().fit([every]).transform(rows)
    expected = MultinomialNB(alpha=50).fit(inputs, list("DNVAANN")).predict_proba(inputs)
    assert marginals(fit(NaiveBayes(smoothing=50), corpus), corpus.words).numpy() == pytest.approx(expected, abs=1e-4)


def test_the_svms_margin_is_the_gap_between_its_two_largest_decision_values(demo):
    tagger, words = fit(SVM(), demo[0].take(range(40))), demo[1].words
    second, first = np.sort(tagger.posterior(words).emissions.numpy())[:, -2:].T
    expected = np.add.reduceat(np.maximum(1 - (first - second) / 2, 0), words.offsets[:-1])
    assert Margin("sum")(tagger, words, None) == pytest.approx(expected)


def test_the_svm_refuses_a_utility_of_probabilities():
    with pytest.raises(AlnerError, match="Set `utility` to margin"):
        ActiveLearner(CITIES, tagger=SVM(), utility=Entropy())


def test_the_hmms_transitions_are_smoothed_counts():
    table = fit(HMM(scheme="IOB2"), corpus_of("in Oslo/City", "in rain")).weights()["transitions"]
    assert table[0] == pytest.approx(np.array([1.1, 1.1, 0, 1.1]) / 3.3)
    assert table[-1] == pytest.approx(np.array([2.1, 0.1, 0, 0.1]) / 2.3)
