"""Self-training, an audit that is trained on, and the choice of an encoder."""

import shutil

import numpy as np
import pytest
import torch

from alner import ActiveLearner, AlnerError, Answer, Corpus, load_model
from alner.loop import Evaluator, Monitor, Partial, SimulatedOracle
from alner.taggers import HMM, FeatureCRF, FrozenTransformerCRF
from tests.loop.test_hints import go_on


def test_self_training_raises_f1_and_changes_neither_questions_nor_agreement(demo):
    def run(self_training, seed):
        options = {"annotation": Partial(), "monitor": Monitor(), "self_training": self_training, "seed": seed}
        return go_on(ActiveLearner(demo[0], tagger=FeatureCRF(), **options), demo[0], 2)

    gains = []
    for seed in range(3):
        plain, taught = run(False, seed), run(True, seed)
        assert taught.rank(10) == plain.rank(10)
        assert taught.monitor.history == plain.monitor.history
        gains.append(Evaluator(demo[1])(taught.tagger).f1 - Evaluator(demo[1])(plain.tagger).f1)
    assert np.mean(gains) > 0.03


def test_the_callers_tagger_is_the_final_model_and_waits_for_finish(demo):
    learner = go_on(ActiveLearner(demo[0], tagger=(tagger := FeatureCRF())), demo[0])
    assert learner.tagger is tagger
    before = tagger.find_spans(demo[1])
    learner.teach(SimulatedOracle(demo[0])(learner.propose(20)))
    learner.refit(finish=False)
    assert tagger.find_spans(demo[1]) == before
    learner.finish()
    assert tagger.find_spans(demo[1]) != before


def test_an_audit_that_is_trained_on_gives_a_better_model_and_no_flattering_estimate(demo, tmp_path):
    def run(train_on_audit):
        learner = ActiveLearner(demo[0], tagger=FeatureCRF(), train_on_audit=train_on_audit)
        learner.teach(SimulatedOracle(demo[0])(learner.propose_audit(80)))
        return go_on(learner, demo[0])

    plain, learner = run(False), run(True)
    true_f1 = Evaluator(demo[1])(learner.tagger).f1
    assert true_f1 > Evaluator(demo[1])(plain.tagger).f1 + 0.2
    assert learner.monitor.estimate.f1.low - 0.05 < true_f1 < learner.monitor.estimate.f1.high + 0.05
    assert (learner.engine.labelled_count, learner.monitor.history[-1]["sentences"], plain.engine.labelled_count) == (
        100,
        100,
        20,
    )
    learner.save(tmp_path)
    other = ActiveLearner(demo[0], tagger=FeatureCRF(), train_on_audit=True)
    other.load(tmp_path)
    assert other.monitor.estimate == learner.monitor.estimate
    assert go_on(other, demo[0]).monitor.estimate == go_on(learner, demo[0]).monitor.estimate


def test_labels_that_can_only_be_learnt_by_heart_get_no_credit():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghij"), (240, 8))]
    pool = Corpus.from_texts(" ".join(words[first : first + 4]) for first in range(0, 240, 4))
    learner = ActiveLearner(pool, tagger=FeatureCRF(l2=0.01), train_on_audit=True)
    gold = {q.id: [(*q.tokens[rng.integers(4)], "X")] for q in learner.propose_audit(60)}
    for count in (30, 45, 60):
        learner.teach(Answer(key, spans) for key, spans in list(gold.items())[:count])
        learner.fit()
    assert learner.tagger.spans(pool) == [gold[sentence.id] for sentence in pool]
    assert learner.monitor.estimate.f1.value < 0.4


def test_only_a_linear_crf_trains_on_its_audit(demo):
    with pytest.raises(AlnerError, match="needs a linear CRF"):
        ActiveLearner(demo[0], tagger=HMM(), train_on_audit=True)


@pytest.fixture(scope="module")
def blind_encoder(tiny_encoder, tmp_path_factory):
    """One that gives every word the same vector."""
    from transformers import BertModel

    folder = shutil.copytree(tiny_encoder, tmp_path_factory.mktemp("blind"), dirs_exist_ok=True)
    model = BertModel.from_pretrained(folder)
    with torch.no_grad():
        model.embeddings.LayerNorm.weight.zero_()
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def spelled():
    """Words with a q in their middle are entities, which no sparse feature shows."""
    letters = np.random.default_rng(0).choice(list("ab"), (150, 4, 12))
    letters[np.arange(150), np.arange(150) % 4, 3:9] = "q"
    pool = Corpus.from_texts(" ".join(map("".join, sentence)) for sentence in letters)
    return pool.with_spans([[(13 * (row % 4), 13 * (row % 4) + 12, "X")] for row in range(150)])


def test_an_encoder_with_a_clear_lead_takes_over_and_stays(tiny_encoder, blind_encoder, spelled, tmp_path, caplog):
    def new():
        tagger = FrozenTransformerCRF(encoder="auto", candidates=[blind_encoder, str(tmp_path), tiny_encoder])
        return ActiveLearner(spelled, tagger=tagger, monitor=Monitor())

    learner = go_on(new(), spelled, size=19)
    assert (learner.encoder_scores, learner.tagger.encoder.name) == ([], blind_encoder)
    go_on(learner, spelled, size=1)
    scores = [(score.name, score.sentences, score.is_chosen) for score in learner.encoder_scores]
    assert scores == [(blind_encoder, 20, False), (tiny_encoder, 20, True)]
    assert "left out of the comparison" in caplog.text
    assert Evaluator(spelled)(learner.tagger).f1 > 0.9
    learner.save(tmp_path / "state")
    learner.tagger.save(tmp_path / "model")
    other = new()
    other.load(tmp_path / "state")
    assert load_model(tmp_path / "model").encoder.name == other.tagger.encoder.name == tiny_encoder
    assert go_on(other, spelled).rank(5) == go_on(learner, spelled).rank(5)
    assert other.monitor.history == learner.monitor.history


def test_an_equal_encoder_does_not_take_over(tiny_encoder, spelled, tmp_path):
    twin = str(shutil.copytree(tiny_encoder, tmp_path / "twin"))
    tagger = FrozenTransformerCRF(encoder="auto", candidates=[tiny_encoder, twin])
    learner = go_on(ActiveLearner(spelled, tagger=tagger), spelled)
    assert [score.is_chosen for score in learner.encoder_scores] == [True, False]
