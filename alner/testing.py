"""Contract tests for the authors of taggers, utilities and selection rules. alner's own parts pass them too.

Call one from a test of your own. It needs no files, no network and no test framework.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from alner import registry
from alner.acquisition import Candidates, Experience, Selection, Utility
from alner.arrays import Floats
from alner.corpus import Corpus, Words
from alner.corpus.demo import demo_corpus
from alner.metrics import evaluate
from alner.taggers import Bagging, Examples, FeatureCRF, Model, Tagger, load_model

__all__ = ["check_selection", "check_tagger", "check_utility"]

_MIN_F1 = 0.5  # on the sentences that a tagger was fitted on
_TOLERANCE = 0.01  # of a marginal, which padding in a neural network can move a little


def check_tagger(make: Callable[[], Tagger]) -> None:
    """Check that a tagger learns, gives proper distributions, repeats its fits, and can be cloned and saved.

    Args:
        make: Returns a new tagger that is not fitted, such as the class itself. The class must be registered.

    Raises:
        AssertionError: At the first promise that is broken. The message says which, and what to change.

    Examples:
        >>> check_tagger(FeatureCRF)
    """
    for check in (_gives_distributions, _learns, _repeats, _clones, _takes_any_labels, _is_saved):
        check(make)


def check_utility(make: Callable[[], Utility]) -> None:
    """Check that a utility gives each sentence a usable score, repeats its scores, and changes no model.

    Args:
        make: Returns a new utility, such as the class itself.

    Raises:
        AssertionError: At the first promise that is broken.
    """
    committee = _fitted(Bagging(FeatureCRF()))
    words = Words.of([*_unseen().words, ["one"], ["long"] * 3000])
    before = _marginals(committee.tagger, words)

    def scores(model: Model) -> Floats:
        utility = make()
        utility.update(Experience(Examples.of(_labelled()), model.tagger, [], None))
        return np.asarray(utility(model, words, _rng()))

    for model in [committee] if make().needs_committee else [committee, committee.tagger]:
        values = scores(model)
        _require(np.shape(values) == (len(words),), "A utility must give one number for each sentence.")
        _require(
            np.isfinite(values).all() and values.min() >= 0,
            "Scores must be finite and not negative. An illegal tag's marginal is 0, so its logarithm is -inf.",
        )
        _require(values.min() < values.max(), "All sentences have the same score, so none is preferred.")
        _require(np.allclose(scores(model), values), "The scores do not repeat. Draw only from the argument `rng`.")
    _require(np.array_equal(_marginals(committee.tagger, words), before), "Scoring has changed the model.")


def check_selection(make: Callable[[], Selection]) -> None:
    """Check that a selection rule fills a batch with different sentences, and repeats its choice.

    Args:
        make: Returns a new rule, such as the class itself.

    Raises:
        AssertionError: At the first promise that is broken.
    """
    tagger = _fitted(FeatureCRF()).tagger
    words = Words.of({sentence.text: sentence.words for sentence in _unseen()}.values())

    def batch(size: int) -> list[int]:
        candidates = Candidates(words, _rng().random(len(words)), tagger, _labelled().words, _rng())
        return [int(row) for row in make()(candidates, size)]

    for size in (1, 10, 1000):
        rows = batch(size)
        _require(len(set(rows)) == len(rows), "A batch has a sentence twice.")
        _require(set(rows) <= set(range(len(words))), "A batch must be rows of `candidates.words`.")
        _require(0 < len(rows) <= size, f"A batch of {size} has {len(rows)} sentences.")
        _require(batch(size) == rows, "The batch does not repeat. Draw only from `candidates.rng`.")


def _learns(make: Callable[[], Tagger]) -> None:
    tagger = _fitted(make()).tagger
    f1 = evaluate(_labelled(), tagger.label(_labelled())).f1
    _require(f1 >= _MIN_F1, f"Its F1 is only {f1:.2f} on the very sentences that it was fitted on.")


def _gives_distributions(make: Callable[[], Tagger]) -> None:
    tagger = make()
    _require(not tagger.is_fitted, "A new tagger must have no `tagset`.")
    _require(_fitted(tagger).is_fitted, "`fit` must set `self.tagset`, as from `examples.tagset(self.scheme)`.")
    words = Words.of([*_unseen().take(range(5)).words, ["\u200b"], ["never", "seen", "👍🏽"]])
    marginals = _marginals(tagger, words)
    _require(
        marginals.shape == (len(words.ids), len(tagger.fitted_tagset)),
        "`posterior` must have a row for each token, and a column for each of `tagset.tags`.",
    )
    _require(np.allclose(marginals.sum(1), 1, atol=1e-3), "Some marginals are not finite. Mind unknown words.")
    cannot_start = ~tagger.fitted_tagset.legal[-1, :-1]
    _require(
        not tagger.gives_probabilities or not marginals[words.offsets[:-1]][:, cannot_start].any(),
        "A sentence may start inside a span. Give the transitions -inf wherever `tagset.legal` is False.",
    )
    singly = np.concatenate([_marginals(tagger, Words.of([sentence])) for sentence in words])
    _require(np.allclose(singly, marginals, atol=_TOLERANCE), "A sentence's posterior depends on the other sentences.")
    if tagger.gives_token_vectors:
        vectors = tagger.token_vectors(words, np.array([0, 3]))
        _require(np.ndim(vectors) == 2 and len(vectors) == 2, "`token_vectors` must give a row for each of `tokens`.")


def _repeats(make: Callable[[], Tagger]) -> None:
    first, second = (_fitted(make()).tagger for _ in range(2))
    _require(_are_alike(first, second), "Two fits on the same labels differ. Draw only from the argument `rng`.")


def _clones(make: Callable[[], Tagger]) -> None:
    tagger = _fitted(make()).tagger
    before = _marginals(tagger, _unseen().words)
    clone = tagger.clone()
    clone.fit(Examples.of(_unseen()), _rng())
    _require(
        np.array_equal(_marginals(tagger, _unseen().words), before),
        "Fitting a clone has changed the original. Keep what is fitted on `self`, and out of `shared_resources`.",
    )
    clone.reset()
    _require(_are_alike(_fitted(clone).tagger, tagger), "`reset` has left something. See `fitted_attributes`.")


def _takes_any_labels(make: Callable[[], Tagger]) -> None:
    """A project may begin with no entity at all, bring new types later, and label only parts of sentences."""
    tagger = make()
    examples = Examples.of(_labelled()).items
    tagger.fit(Examples([replace(example, spans=[]) for example in examples]), _rng())
    _require(not any(tagger.spans(_unseen())), "It finds entities though no example had any.")
    unasked = [replace(example, spans=[], asked=np.zeros_like(example.asked)) for example in examples]
    tagger.fit(Examples([*examples, *unasked, *unasked]), _rng())
    _require(
        evaluate(_labelled(), tagger.label(_labelled())).f1 >= _MIN_F1,
        "It must learn types that come later, and must not take tokens that nobody was asked about for no entity. "
        "`examples.single_tags` gives -1 for those.",
    )


def _is_saved(make: Callable[[], Tagger]) -> None:
    tagger = _fitted(make()).tagger
    _require(
        registry.taggers.get(getattr(tagger, "name", "")) is type(tagger),
        'A saved model names its tagger. Put @registry.taggers.register("NAME") above the class.',
    )
    with tempfile.TemporaryDirectory() as folder:
        tagger.save(folder)
        loaded = load_model(folder)
    _require(_are_alike(loaded, tagger), "A loaded model differs. `weights` must return all that `fit` sets.")


def _require(holds: bool | np.bool_, message: str) -> None:
    if not holds:
        raise AssertionError(message)


def _are_alike(first: Tagger, second: Tagger) -> bool:
    return np.allclose(_marginals(first, _unseen().words), _marginals(second, _unseen().words), atol=1e-5)


def _marginals(tagger: Tagger, words: Words) -> Floats:
    return np.concatenate([posterior.marginals().numpy(force=True) for posterior in tagger.posteriors(words)])


def _fitted(model: Model) -> Model:
    model.fit(Examples.of(_labelled()), _rng())
    return model


def _rng() -> np.random.Generator:
    return np.random.default_rng(0)


@cache
def _labelled() -> Corpus:
    return demo_corpus(60).take(range(30))


@cache
def _unseen() -> Corpus:
    return demo_corpus(60).take(range(30, 60))
