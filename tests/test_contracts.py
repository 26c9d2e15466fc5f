"""The checks of `alner.testing` pass alner's own parts, and each of them catches the fault that it is for."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from alner import registry
from alner.acquisition import Selection, TokenUtility, Utility
from alner.crf import Chain
from alner.taggers import HMM, FeatureCRF
from alner.testing import check_selection, check_tagger, check_utility
from tests.taggers.samples import CITIES, fit


@pytest.mark.slow
@pytest.mark.parametrize("name", registry.taggers.built_in)
def test_built_in_taggers_pass(name, tiny):
    longer = {"min_steps": 80} if "min_steps" in tiny[name] else {}
    check_tagger(partial(registry.taggers[name], **tiny[name] | longer))


@pytest.mark.parametrize("name", registry.utilities.built_in)
def test_built_in_utilities_pass(name):
    check_utility(registry.utilities[name])


@pytest.mark.parametrize("name", registry.selections.built_in)
def test_built_in_selection_rules_pass(name):
    check_selection(registry.selections[name])


class Unregistered(HMM):
    pass


class Unseeded(HMM):
    def fit(self, examples, rng):
        super().fit(examples.take(np.random.default_rng().permutation(len(examples.items))[2:]), rng)


class TakesSilenceForNo(FeatureCRF):
    def fit(self, examples, rng):
        items = [replace(example, asked=np.ones_like(example.asked)) for example in examples.items]
        super().fit(replace(examples, items=items), rng)


class SharesItsFit(HMM):
    def __init__(self):
        super().__init__()
        self.inner = HMM()

    def shared_resources(self):
        return [self.inner]

    def fit(self, examples, rng):
        self.inner.fit(examples, rng)
        self.tagset = self.inner.tagset

    def posterior(self, words):
        return self.inner.posterior(words)


class AllowsAnyOrder(HMM):
    def posterior(self, words):
        emissions = super().posterior(words).emissions
        return Chain(emissions, words.lengths, emissions.new_zeros(len(self.tagset), len(self.tagset)))


class NaiveEntropy(TokenUtility):
    def of_tokens(self, marginals):
        return -(marginals * marginals.log()).sum(-1)


class Constant(TokenUtility):
    def of_tokens(self, marginals):
        return torch.ones(len(marginals))


class UnseededUtility(Utility):
    def __call__(self, model, words, rng):
        return np.random.default_rng().random(len(words))


class WithReplacement(Selection):
    def __call__(self, candidates, n):
        return candidates.rng.choice(len(candidates.words), n)


@pytest.mark.parametrize(
    ("check", "part", "message"),
    [
        (check_tagger, Unregistered, "register"),
        (check_tagger, Unseeded, "Two fits"),
        (check_tagger, TakesSilenceForNo, "nobody was asked"),
        (check_tagger, SharesItsFit, "Fitting a clone"),
        (check_tagger, AllowsAnyOrder, "tagset.legal"),
        (check_utility, NaiveEntropy, "finite"),
        (check_utility, Constant, "same score"),
        (check_utility, UnseededUtility, "do not repeat"),
        (check_selection, WithReplacement, "twice"),
    ],
)
def test_a_fault_is_named(check, part, message):
    with pytest.raises(AssertionError, match=message):
        check(part)


def test_saving_an_unregistered_subclass_warns_that_it_loads_as_its_parent(tmp_path, caplog):
    fit(Unregistered(), CITIES).save(tmp_path)
    assert "will load as a HMM" in caplog.text
