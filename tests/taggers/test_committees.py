import weakref

import numpy as np
import pytest
import torch

from alner import ActiveLearner, AlnerError, Corpus, registry
from alner import acquisition as a
from alner.corpus import Words
from alner.loop import SimulatedOracle
from alner.taggers import HMM, SVM, Bagging, FeatureCRF, Heterogeneous, MCDropout
from tests.taggers.samples import CITIES, corpus_of, fit

DROPOUT = [
    ("bilstm_crf", "all"),
    ("transformer_crf", "all"),
    ("transformer_crf", "head"),
    ("frozen_transformer_crf", "head"),
]


def opinions(committee, words, seed=0):
    """[members, T, K]"""
    chunks = committee.members(words, np.random.default_rng(seed))
    return torch.cat([torch.stack([member.marginals() for member in members]) for members in chunks], dim=1)


class Noting(HMM):
    def fit(self, examples, rng):
        self.seen = {" ".join(example.words) for example in examples.items}
        super().fit(examples, rng)


def test_bags_are_different_two_thirds_which_change_little_as_labels_come():
    corpus = corpus_of(*(f"in w{i}/City" for i in range(330)))
    committee = fit(Bagging(Noting()), corpus.take(range(300)))
    before = [tagger.seen for tagger in committee.taggers]
    assert [len(seen) for seen in (committee.tagger.seen, *before)] == [300, 200, 200, 200]
    assert 110 < len(before[0] & before[1]) < 155
    assert all(len(old - new.seen) < 10 for old, new in zip(before, fit(committee, corpus).taggers, strict=True))


@pytest.mark.parametrize("kind", [Bagging, Heterogeneous])
def test_members_have_the_tags_of_a_type_that_they_never_saw_and_serve_many_chunks(kind):
    rare = corpus_of(*(f"an otter/Animal{i} {i}" for i in range(3)))
    committee = fit(kind(FeatureCRF()), Corpus([*CITIES.documents, *rare.documents]))
    found = opinions(committee, Words.of([["an", "otter"] * 50] * 100))
    assert found.shape == (len(committee.taggers), 10_000, 17)
    assert torch.equal(found[:, :100], found[:, -100:])
    assert not torch.equal(found[0], found[1])


@pytest.fixture(scope="module", params=DROPOUT, ids="-".join)
def dropout(request, tiny):
    name, layers = request.param
    tagger = fit(registry.taggers[name](**tiny[name]), CITIES)
    return lambda passes: MCDropout(tagger, passes, layers, rate=0.3)


def test_dropout_members_differ_follow_the_seed_and_leave_the_tagger_as_it_was(dropout):
    committee = dropout(3)
    before, found = opinions(committee.tagger, CITIES.words), opinions(committee, CITIES.words)
    assert len(found.unique(dim=0)) == 3
    assert torch.equal(found, opinions(committee, CITIES.words))
    assert not torch.equal(found, opinions(committee, CITIES.words, seed=1))
    assert torch.equal(opinions(committee.tagger, CITIES.words), before)


@pytest.mark.parametrize("utility", [a.VoteEntropy, a.BALD, a.FComplement, a.VariationRatio, a.Margin, a.MNLP])
def test_50_passes_hold_no_more_posteriors_than_2(dropout, utility, monkeypatch):
    tagger, alive, counts = dropout(2).tagger, weakref.WeakSet(), []
    members = tagger.dropout_members

    def counted(*arguments):
        for member in members(*arguments):
            alive.add(member)
            counts.append(len(alive))
            yield member

    monkeypatch.setattr(tagger, "dropout_members", counted)
    utility()(dropout(50), CITIES.words, np.random.default_rng(0))
    assert (len(counts), max(counts)) == (50, 2)


@pytest.mark.parametrize(("layers", "passes"), [("head", 1), ("all", 5)])
def test_the_head_alone_reuses_the_encoders_pass_and_all_includes_attention(tiny, layers, passes):
    tagger, modes = fit(registry.taggers["transformer_crf"](**tiny["transformer_crf"]), CITIES), []
    attention = tagger.body.layers["0"].attention.self
    attention.register_forward_hook(lambda module, *_: modes.append(module.training))
    opinions(MCDropout(tagger, 5, layers), CITIES.words)
    assert modes == [layers == "all"] * passes


@pytest.mark.parametrize("name", registry.taggers)
def test_a_utility_that_needs_a_committee_brings_one(tiny, name):
    learner = ActiveLearner(CITIES, tagger=registry.taggers[name](**tiny[name]), utility=a.VoteEntropy())
    assert type(learner.engine.selector.model) is (MCDropout if name in ("bilstm_crf", "transformer_crf") else Bagging)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MCDropout(FeatureCRF()), "Set `committee` to bagging"),
        (lambda: MCDropout(registry.taggers["frozen_transformer_crf"](), layers="all"), "`layers` is 'all'.*: head"),
        (lambda: Bagging(FeatureCRF(), 1), "`size` is 1"),
        (lambda: Heterogeneous(FeatureCRF(), ["hmm", "crf"]), "`members` is 'crf'"),
        (lambda: Heterogeneous(FeatureCRF(), ["hmm", SVM(scheme="IOB2")]), "scheme"),
        (
            lambda: ActiveLearner(CITIES, tagger=Heterogeneous(HMM(), ["hmm", "svm"]), utility=a.BALD()),
            "one of the committee's `members` does not give",
        ),
        (lambda: Bagging(HMM()).restore(fit(Bagging(HMM(), 2), CITIES).state()), "smaller committee"),
    ],
)
def test_misuse_is_explained(make, message):
    with pytest.raises(AlnerError, match=message):
        make()


def test_a_committee_around_a_fitted_tagger_selects_before_any_fit_of_its_own(tmp_path):
    learner = ActiveLearner(CITIES, tagger=fit(HMM(), CITIES), utility=a.VoteEntropy())
    learner.teach(SimulatedOracle(CITIES)(learner.propose(4)))
    learner.save(tmp_path)
    other = ActiveLearner(CITIES, tagger=HMM(), utility=a.VoteEntropy())
    other.load(tmp_path)
    assert (other.tagger.is_fitted, other.engine.selector.model.is_fitted) == (True, True)
    other.fit()
    assert other.engine.selector.model.is_fitted


def test_named_members_share_the_models_encoder(tiny_encoder):
    committee = Heterogeneous(
        registry.taggers["frozen_transformer_crf"](encoder=tiny_encoder), ["hmm", "transformer_crf"]
    )
    assert committee.taggers[1].encoder.name == committee.tagger.encoder.name
