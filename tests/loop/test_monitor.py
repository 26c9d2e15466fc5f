import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, evaluate
from alner.acquisition import VoteEntropy
from alner.loop import AgreementSlope, Intrinsic, Monitor, Partial, SimulatedOracle, StablePredictions, TargetF1
from alner.taggers import HMM, Bagging, FeatureCRF


def rounds(learner, gold, count, size=20):
    for _ in range(count):
        learner.teach(SimulatedOracle(gold)(learner.propose(size)))
        learner.fit()
    return learner


def test_sa_and_vsa_are_one_minus_the_vote_entropy_over_its_maximum(demo):
    committee = Bagging(FeatureCRF())
    learner = rounds(ActiveLearner(demo[0], tagger=committee, monitor=Monitor(validation=demo[1])), demo[0], 1)
    queries = learner.propose(20)
    batch = demo[0].take(learner.engine.ledger.row(query.id) for query in queries)
    sa, vsa = (1 - VoteEntropy()(committee, corpus.words, None).mean() / np.log(3) for corpus in (batch, demo[1]))
    learner.teach(SimulatedOracle(demo[0])(queries))
    learner.fit()
    first, second = learner.monitor.history
    assert (second["sa"], first["vsa"]) == pytest.approx((sa, vsa))
    assert "sa" not in first


def test_the_validation_set_is_never_asked_and_leaves_the_seed_set_alone(demo):
    plain, watched = (ActiveLearner(demo[0], tagger=HMM(), monitor=monitor) for monitor in (None, Monitor()))
    assert [*rounds(plain, demo[0], 1).log] == [*rounds(watched, demo[0], 1).log]
    asked = {entry.answer.query_id for entry in rounds(watched, demo[0], 2, size=999).log}
    assert len(watched.monitor.set_aside) == 42
    assert asked.isdisjoint(demo[0][row].id for row in watched.monitor.set_aside)


def test_sentences_of_a_given_validation_set_leave_the_pool(demo):
    learner = ActiveLearner(demo[0], tagger=HMM(), monitor=Monitor(validation=demo[0].take(range(100))))
    assert min(learner.engine.ledger.row(query.id) for query in learner.propose(999)) >= 100


def test_an_audit_is_asked_whole_never_trained_on_and_gives_f1_without_any_gold(demo, tmp_path):
    def new():
        return ActiveLearner(demo[0].without_labels(), tagger=FeatureCRF(), annotation=Partial(0.9))

    learner = rounds(new(), demo[0], 1)
    with pytest.raises(AlnerError, match="propose_audit"):
        learner.monitor.forecast(1000)
    queries, gold = learner.propose_audit(80), {sentence.id: sentence for sentence in demo[0]}
    assert {(query.audit, query.asked, query.suggested) for query in queries} == {(True, None, ())}
    learner.teach(Answer(query.id, gold[query.id].spans) for query in queries)
    rounds(learner, demo[0], 3).save(tmp_path)
    audited = [sentence.id for sentence, entry in learner.engine.ledger.current() if entry.answer.audit]
    labelled_before = len(audited) - len(queries)
    assert (len(queries), 0 < labelled_before < 20) == (80, True)
    sample, found = Corpus([gold[query_id].alone() for query_id in audited]), learner.monitor.estimate
    assert found.f1.low < found.f1.value == evaluate(sample, learner.tagger.label(sample)).f1 < found.f1.high
    assert len(learner.examples().items) == learner.monitor.history[-1]["sentences"] == 80 - labelled_before
    assert 0 < learner.monitor.forecast(500).value < learner.monitor.forecast(5000).value
    (loaded := new()).load(tmp_path)
    assert loaded.monitor.estimate == found


def test_no_rule_fires_while_the_committee_agrees_on_nothing_but_o(demo):
    empty = demo[0].with_spans([[]] * len(demo[0]))
    monitor = rounds(ActiveLearner(empty, tagger=HMM(), monitor=Monitor(AgreementSlope())), empty, 10, size=5).monitor
    assert (monitor.stops, monitor.stage, monitor.history[-1]["vsa"]) == ({}, "start-up", 1)


DISAGREEMENT = [1, 4, 9, 10, 8, 6, 5, 4.4, 4.1, *[4] * 30]
HISTORY = [
    {
        "round": i,
        "sentences": 50 * (i + 1),
        "tokens_read": 2000 * (i + 1),
        "vsa": 1 - d / 100,
        "sa": 0.9 if 1 < i < 12 else 0.999,
        "kappa": 0.9 if 4 < i < 9 else 1,
    }
    | {"f1_low": 0.05 * i}
    for i, d in enumerate(DISAGREEMENT)
]


@pytest.mark.parametrize(
    ("rule", "when"),
    [
        (Intrinsic(), [12]),
        (StablePredictions(0.95, 3), [11]),
        (AgreementSlope(0.03), range(10, 20)),
        (TargetF1(0.1), [2]),
    ],
)
def test_when_each_rule_first_fires(rule, when):
    assert next(last for last in range(len(HISTORY)) if rule(HISTORY[: last + 1])) in when


def test_intrinsic_compares_a_batch_with_the_committee_that_chose_it():
    history = [*HISTORY[:11], HISTORY[11] | {"sa": 0.97, "vsa": 0.98}]
    assert (Intrinsic()(history), Intrinsic()([*HISTORY[:11], history[-1] | {"sa": 0.95, "vsa": 0.94}])) == (
        True,
        False,
    )


@pytest.mark.parametrize("step", [0, 1])
def test_readings_with_hardly_a_new_label_stop_nothing(step):
    tiny = [point | {"sentences": 20 + step * point["round"]} for point in HISTORY]
    assert not any(
        rule(tiny[:end]) for rule in (Intrinsic(), StablePredictions(), AgreementSlope()) for end in range(1, 40)
    )


def test_kappa_is_between_successive_models(demo):
    learner = rounds(ActiveLearner(demo[0], tagger=HMM(), monitor=Monitor(validation=demo[1])), demo[0], 2)
    learner.fit()
    assert 0.3 < learner.monitor.history[1]["kappa"] < learner.monitor.history[2]["kappa"] == 1


def test_a_loaded_monitor_goes_by_its_own_rule_and_validation_set(demo, tmp_path):
    def new(target, validation=None):
        return ActiveLearner(
            demo[0], tagger=HMM(), monitor=Monitor(TargetF1(target), validation, agreement=bool(validation))
        )

    learner = new(0.01)
    learner.teach(SimulatedOracle(demo[0])(learner.propose_audit(40)))
    rounds(learner, demo[0], 1).save(tmp_path)
    (loaded := new(0.99, demo[0].take(range(50)))).load(tmp_path)
    assert (learner.monitor.should_stop, loaded.monitor.should_stop) == (True, False)
    assert set(range(50)) <= set(loaded.monitor.set_aside)
