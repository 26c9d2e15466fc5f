import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from alner import acquisition as a
from alner.acquisition.geometric import _gradients, sentence_vectors
from alner.corpus import Words


def batch(selection, tagger, words, asked, n):
    return selection(a.Candidates(words, np.zeros(len(words)), tagger, asked, np.random.default_rng(0)), n)


def test_coreset_takes_the_farthest_each_time(fitted, demo):
    words, asked = demo[1].words, demo[0].words.take(np.arange(10))
    vectors, centres = (next(sentence_vectors(fitted, part)) for part in (words, asked))
    for row in batch(a.Coreset(), fitted, words, asked, 10):
        distances = cdist(vectors, centres).min(1)
        assert distances[row] == pytest.approx(distances.max(), abs=1e-4)
        centres = np.vstack([centres, vectors[row]])


def test_badges_sketches_keep_the_distances_between_gradients(fitted, demo):
    words = demo[1].words
    posterior = fitted.posterior(words)
    errors = posterior.marginals().numpy() - np.eye(len(fitted.tagset))[posterior.best_path()]
    products = np.einsum("tk,td->tkd", errors, fitted.token_vectors(words, np.arange(len(errors))))
    exact = pdist(np.add.reduceat(products, words.offsets[:-1]).reshape(len(words), -1))
    assert np.median(abs(pdist(_gradients(fitted, words, 0)) - exact) / np.maximum(exact, 1e-9)) < 0.1


def test_badge_starts_from_the_largest_gradient_and_prefers_what_is_uncertain(fitted, demo):
    words = demo[0].words
    rows, doubt = batch(a.Badge(), fitted, words, Words.of([]), 30), a.Margin("sum")(fitted, words, None)
    assert doubt[rows[0]] > np.quantile(doubt, 0.9)
    assert doubt[rows].mean() > 1.5 * doubt.mean()


@pytest.mark.parametrize("selection", [a.Coreset(), a.Badge()])
def test_near_copies_do_not_fill_a_batch(selection, fitted, demo):
    copies = [["Zorbs", "quell", "Xanthe", "Vulpina", "by", "the", "old", "mill", "at", str(i)] for i in range(200)]
    assert (batch(selection, fitted, Words.of([*copies, *demo[1].words]), demo[0].words, 10) < 200).sum() <= 5
