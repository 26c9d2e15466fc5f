"""Clones, resets and saved arguments, for the package's taggers and for those from outside."""

import inspect
import json
import threading
import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch

from alner import AlnerError
from alner.crf import Chain
from alner.taggers import HMM, Bagging, BiLSTMCRF, Examples, FeatureCRF, FrozenTransformerCRF, Tagger, TransformerCRF
from tests.taggers.samples import CITIES, corpus_of, fit, marginals

OTHERS = corpus_of("in/City Oslo rain", "Lima rain/City")


class InPlace(Tagger):
    """It defines only what it must, and every fit adds to one array."""

    name = "in_place"

    def __init__(self, language="en", smoothing=0.1, extra=None, device="cpu"):
        super().__init__(language)
        self.smoothing, self.extra = smoothing, extra
        self.counts = np.zeros((997, 5))

    def fit(self, examples, rng):
        self.tagset = examples.tagset(self.scheme)
        np.add.at(self.counts, (self._rows(examples.words), examples.single_tags(self.tagset)), 1)

    def posterior(self, words):
        emissions = torch.from_numpy(self.counts[self._rows(words)] + self.smoothing).log()
        return Chain.of_table(emissions, words.lengths, torch.from_numpy(self.tagset.legal).double().log())

    def weights(self):
        return {"counts": self.counts}

    def set_weights(self, weights):
        self.counts[:] = weights["counts"]

    def _rows(self, words):
        return np.array([zlib.crc32(word.encode()) % 997 for word in words.vocabulary])[words.ids]


def check_clone_and_reset(make):
    tagger = fit(make(), CITIES)
    first = marginals(tagger, CITIES.words)
    clone = tagger.clone()
    assert torch.equal(marginals(clone, CITIES.words), first)
    second = marginals(fit(clone, OTHERS), CITIES.words)
    assert not torch.equal(second, first)
    assert torch.equal(marginals(tagger, CITIES.words), first)

    unfitted = clone.unfitted()
    tagger.reset()
    for fresh in (tagger, unfitted):
        assert not fresh.is_fitted
        assert torch.equal(marginals(fit(fresh, CITIES), CITIES.words), first)
    assert torch.equal(marginals(clone, CITIES.words), second)


def test_clones_are_independent_and_a_reset_forgets_all(new, caplog):
    check_clone_and_reset(new)
    assert not caplog.records


def test_the_same_holds_for_a_tagger_that_fits_in_place():
    check_clone_and_reset(InPlace)


def test_a_reset_goes_back_to_before_the_first_fit_or_restore():
    tagger = InPlace()
    tagger.smoothing = 3
    tagger.restore(fit(InPlace(), CITIES).state())
    tagger.reset()
    assert (tagger.smoothing, tagger.counts.sum()) == (3, 0)


def test_a_subclass_that_fits_more_in_place_is_reset_whole():
    class Counting(HMM):
        def __init__(self):
            super().__init__()
            self.sizes = []

        def fit(self, examples, rng):
            self.sizes.append(len(examples.items))
            super().fit(examples, rng)

    tagger = fit(Counting(), CITIES)
    assert (tagger.unfitted().sizes, tagger.sizes) == ([], [9])


def test_bagging_a_tagger_that_fits_in_place_gives_distinct_members():
    committee = fit(Bagging(InPlace()), corpus_of(*(f"in w{i}/City" for i in range(30))))
    assert [tagger.counts.sum() for tagger in (committee.tagger, *committee.taggers)] == [60, 40, 40, 40]
    assert len({member.counts.tobytes() for member in committee.taggers}) == 3


def test_a_committee_is_cloned_and_reset_with_its_members():
    committee = fit(Bagging(InPlace()), CITIES)
    clone, unfitted = fit(committee.clone(), CITIES), committee.unfitted()
    assert [model.taggers[0].counts.sum() for model in (committee, clone, unfitted)] == [18, 36, 0]
    clone.reset()
    assert not any(tagger.is_fitted for tagger in (clone.tagger, *clone.taggers))
    assert committee.is_fitted


def test_clones_share_what_no_fit_changes(tiny, file):
    frozen = fit(FrozenTransformerCRF(**tiny["frozen_transformer_crf"]), CITIES)
    for other in (frozen.clone(), frozen.unfitted()):
        assert (other.encoder, other._cache, other._features) == (frozen.encoder, frozen._cache, frozen._features)
    tuned = fit(TransformerCRF(**tiny["transformer_crf"] | {"frozen_layers": 0, "min_steps": 1}), CITIES)
    pairs = zip(tuned._network.parameters(), tuned.clone()._network.parameters(), strict=True)
    assert {(first is second, first.requires_grad) for first, second in pairs} == {(True, False), (False, True)}
    recurrent = fit(BiLSTMCRF(**tiny["bilstm_crf"] | {"min_steps": 1, "vectors": str(file("in 1 2\n"))}), CITIES)
    assert recurrent.clone()._network.body.pretrained is recurrent._network.body.pretrained
    assert recurrent.unfitted()._pretrained is recurrent._pretrained


def test_what_cannot_be_copied_is_shared_with_a_warning(caplog):
    tagger = fit(InPlace(extra=threading.Lock()), CITIES)
    assert not caplog.records
    clone = tagger.clone()
    assert clone.extra is tagger.extra
    assert clone.counts is not tagger.counts
    assert "`extra`" in caplog.text


def test_setting_the_tagset_to_none_still_starts_afresh():
    tagger = fit(FeatureCRF(), OTHERS)
    tagger.tagset = None
    assert np.array_equal(fit(tagger, CITIES).weights()["sparse"], fit(FeatureCRF(), CITIES).weights()["sparse"])


def test_a_tagger_that_knows_nothing_of_weights_gets_repeats():
    first, second, third, *_ = Examples.of(CITIES).items
    weighted, repeated = InPlace(), InPlace()
    weighted.fit(Examples([replace(first, weight=3), second, replace(third, weight=0)]), None)
    repeated.fit(Examples([first, first, first, second]), None)
    assert np.array_equal(weighted.counts, repeated.counts)


def test_a_tagger_says_whether_it_gives_token_vectors():
    assert (InPlace().gives_token_vectors, HMM().gives_token_vectors) == (False, True)


class Passing(InPlace):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)


@pytest.mark.parametrize("kind", [InPlace, Passing])
def test_constructor_arguments_are_saved_as_they_were_given(kind, tmp_path):
    extra = {"terms": ["Oslo"]}
    tagger = kind("de", np.float32(0.5), extra=extra, device="cuda:7")
    extra["terms"].append("Lima")
    fit(tagger, CITIES).clone().save(tmp_path)
    saved = json.loads((tmp_path / "model.json").read_text())["settings"]
    assert saved.items() >= {"language": "de", "smoothing": 0.5, "extra": {"terms": ["Oslo"]}}.items()
    assert "device" not in saved


@pytest.mark.parametrize("extra", [len, {1: 2}, [{"a"}]], ids=["function", "keys", "set"])
def test_an_argument_that_is_not_json_is_refused_at_saving_unless_settings_gives_it(extra, tmp_path):
    class Handled(InPlace):
        def settings(self):
            return super().settings() | {"extra": None}

    with pytest.raises(AlnerError, match=r"`extra`.*settings\(\)"):
        fit(InPlace(extra=extra), CITIES).save(tmp_path)
    assert not list(tmp_path.iterdir())
    fit(Handled(extra=extra), CITIES).save(tmp_path)
    assert json.loads((tmp_path / "model.json").read_text())["settings"]["extra"] is None


def test_remembering_arguments_hides_no_signature():
    assert list(inspect.signature(HMM).parameters) == ["language", "scheme"]
