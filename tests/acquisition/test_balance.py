from collections import Counter

import numpy as np
import pytest
import torch

from alner import ActiveLearner, AlnerError, Span
from alner import acquisition as a
from alner.acquisition.rare_types import boosts
from alner.loop import SimulatedOracle
from alner.taggers import Example, Examples, FeatureCRF
from tests.taggers.samples import corpus_of, fit, marginals


def examples(**mentions):
    """For each type, how many mentions, and how long."""
    items = [
        Example(["w"] * 4, [Span(0, size, label)], np.ones(4, bool))
        for label, (n, size) in mentions.items()
        for _ in range(n)
    ]
    return Examples(items)


SKEWED = examples(Common=(99, 1), Long=(9, 4), Middling=(49, 1), Rare=(1, 1))


def test_boosts_are_smoothed_ratios_over_length_between_1_and_the_cap():
    assert boosts(SKEWED, None, 8) == {"Common": 1, "Long": 2.5, "Middling": 2, "Rare": 8}
    assert boosts(SKEWED, ["Long"], 8) == {"Long": 2.5}


def counts(found):
    return Counter(span.label for item in found.items for span in item.spans)


def test_what_each_model_is_fitted_on():
    plain, more = counts(SKEWED), counts(SKEWED) + Counter(Long=18, Rare=2)
    during, after = (a.Balance(None, when, copies=3) for when in ("during", "after"))
    assert (counts(during.for_selector(SKEWED)), during.selects_apart) == (more, False)
    assert (counts(after.for_selector(SKEWED)), counts(after.for_tagger(SKEWED))) == (plain, more)
    assert counts(a.Balance("focus").for_selector(SKEWED)) == {"Long": 9, "Rare": 1}
    assert counts(a.Balance("focus").for_tagger(SKEWED)) == plain


@pytest.mark.parametrize("utility", [a.Margin(), a.Entropy(), a.VoteEntropy()])
def test_terms_by_tag_add_up_to_the_utility(utility, fitted, demo):
    members = [fitted.posterior(demo[1].words), fit(FeatureCRF(), demo[0]).posterior(demo[1].words)]
    torch.testing.assert_close(utility.by_tag(members).sum(-1), utility.of_each_token(members))


POOL = corpus_of(
    *(f"we met Dr {'ABCDEFGHIJKLMNOPQRST'[i % 20]}{'aeiouy'[i // 20]}n/Person today" for i in range(120)),
    *(f"we met dose {i}mg/Dose today" for i in range(30)),
)


def doses_in_the_second_batch(**parts):
    learner = ActiveLearner(POOL, tagger=FeatureCRF(), selection=a.Top(), **parts)
    learner.teach(SimulatedOracle(POOL)(learner.pose([POOL[row].id for row in (*range(0, 120, 8), 120, 135)])))
    learner.fit()
    return learner, sum("dose" in query.text for query in learner.propose(20))


class PrefersPeople(a.Utility):
    def __call__(self, model, words, rng):
        return np.array(["Dr" in sentence for sentence in words]) * (np.arange(len(words)) < 60) + 0.1 * rng.random(
            len(words)
        )


def test_a_balanced_batch_and_the_rarity_criterion_bring_in_the_rare_type():
    assert doses_in_the_second_batch(utility=PrefersPeople())[1] == 0
    assert 9 <= doses_in_the_second_batch(utility=PrefersPeople(), balance=a.Balance("batch"))[1] <= 11
    assert doses_in_the_second_batch(utility=a.combined([PrefersPeople(), "rarity"], weights=[1, 9]))[1] == 20


def test_boosting_raises_the_utility_of_the_rare_type_alone():
    learner, _ = doses_in_the_second_batch(balance=a.Balance("boost"), utility=a.Entropy())
    tagger = learner.engine.selector.tagger
    ratio = learner.engine.selector.utility(tagger, POOL.words, None) / a.Entropy()(tagger, POOL.words, None)
    assert 1 <= ratio[:120].max() < ratio[120:].min() <= 16 / 3


def test_focus_selects_by_the_rare_types_and_keeps_a_model_of_all():
    learner, plain = doses_in_the_second_batch(balance=a.Balance("focus"))[0], doses_in_the_second_batch()[0]
    assert learner.engine.selector.model.tagger.tagset.types == ("Dose",)
    assert torch.equal(marginals(learner.tagger, POOL.words), marginals(plain.tagger, POOL.words))


def test_misuse_is_explained():
    with pytest.raises(AlnerError, match=r"'dose'\. Choose one of: Dose"):
        ActiveLearner(POOL, ["Dose"], tagger=FeatureCRF(), balance=a.Balance(types=["dose"]))
    with pytest.raises(AlnerError, match="Set `utility` to margin"):
        ActiveLearner(POOL, tagger=FeatureCRF(), utility=a.MNLP(), balance=a.Balance())
