import pytest

from alner import ActiveLearner, AlnerError
from alner.loop import Cascade, Shortlist, SimulatedOracle
from alner.settings import build_learner, compose
from alner.taggers import FeatureCRF, FrozenTransformerCRF
from alner.taggers.encoders.frozen import Encoder


@pytest.fixture
def make(demo, tiny_encoder, tmp_path):
    def learner(**options):
        return ActiveLearner(demo[0], tagger=FrozenTransformerCRF(encoder=tiny_encoder, cache_dir=tmp_path), **options)

    return learner


def go_on(learner, gold, rounds):
    asked = []
    for _ in range(rounds):
        queries = learner.propose(10)
        learner.teach(SimulatedOracle(gold)(queries))
        learner.fit()
        asked += [query.id for query in queries]
    return asked


@pytest.mark.slow
@pytest.mark.parametrize("self_training", [False, True])
def test_only_the_candidates_and_a_small_sample_are_encoded_and_each_once(make, demo, monkeypatch, self_training):
    encoded, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, words: encoded.extend(words.keys) or encode(self, words))
    asked = go_on(make(subsample=Cascade(2, 100), self_training=self_training), demo[0], 4)
    assert len(set(asked)) == 40
    assert len(encoded) == len(set(encoded))
    candidates, sample = 10 + 3 * 20, (100 + 40) * self_training
    assert max(candidates, sample) <= len(encoded) <= candidates + sample


def test_a_cascade_resumes_and_uses_up_its_pool(make, demo, tmp_path):
    first, second = make(subsample=Cascade(2, 100)), make(subsample=Cascade(2, 100))
    go_on(first, demo[0], 2)
    first.save(tmp_path / "state")
    second.load(tmp_path / "state")
    assert go_on(second, demo[0], 2) == go_on(first, demo[0], 2)
    assert len(first.propose(200) + first.propose(200)) == len(set(demo[0].words.keys)) - 40


def test_a_slow_tagger_gets_one_on_a_large_pool(make, demo, monkeypatch):
    def kind(*overrides):
        return type(build_learner(compose(overrides), demo[0]).engine.selector.shortlist)

    assert (kind(), kind("loop.cascade=true")) == (Shortlist, Cascade)
    monkeypatch.setattr("alner.loop.cascade.LARGE_POOL", 100)
    assert kind() is type(make().engine.selector.shortlist) is Cascade
    assert {kind("loop.cascade=false"), kind("loop.subsample=50"), kind("model=feature_crf")} == {Shortlist}
    assert type(ActiveLearner(demo[0], tagger=FeatureCRF()).engine.selector.shortlist) is Shortlist
    with pytest.raises(AlnerError, match="cascade_sample"):
        kind("loop.cascade=true", "loop.subsample=50")
