from itertools import groupby

import pytest

from alner import ActiveLearner, Answer
from alner.loop.monitoring.advice import Advice, advise, verdicts
from alner.server.worker.advice import in_words
from alner.taggers import FeatureCRF


def readings(kappas, sa=0.9, f1=lambda sentences: 0.9, seconds=10):
    return [
        {"sentences": n, "tokens_read": 20 * n, "seconds": seconds * n, "pool": 5000}
        | {"kappa": kappa, "sa": sa, "vsa": 0.98, "f1_estimate": f1(n)}
        for n, kappa in zip(range(20, 10_000, 20), kappas, strict=False)
    ]


def test_a_low_score_that_still_rises_is_not_slowing_however_stable_the_models():
    assert set(verdicts(readings([0.99] * 20, f1=lambda sentences: 1 - 2 * sentences**-0.25), True)) == {"go on"}


def test_advice_on_the_edge_does_not_flicker():
    kappas = [0.8] * 8 + ([0.97] * 5 + [0.9] * 5) * 4
    assert [verdict for verdict, _ in groupby(verdicts(readings(kappas), True))] == ["go on", "slowing"]
    assert verdicts(readings(kappas + [0.6] * 5), True)[-1] == "go on"


@pytest.mark.parametrize(("selects", "verdict"), [(True, "stop"), (False, "slowing")])
def test_chosen_sentences_that_are_no_harder_mean_stop_only_if_the_model_chose_them(selects, verdict):
    assert advise(readings([0.97] * 10, sa=0.99), 5000, 4000, selects).verdict == verdict


def test_the_forecast_is_for_twice_the_labels_or_for_what_is_left():
    doubled, rest, none = (advise(readings([0.8] * 10), 5000, left, True) for left in (4000, 50, 0))
    assert (doubled.sentences, doubled.seconds, rest.sentences, rest.seconds) == (200, 2000, 50, 500)
    assert 0 < rest.gain < doubled.gain / 2
    assert none == Advice("done")


def test_answers_without_times_get_a_modelled_one():
    assert advise(readings([0.8] * 10, seconds=0), 5000, 4000, True).seconds == pytest.approx(200 * 9.45)


def test_new_text_makes_it_too_early_again():
    history = readings([1.0] * 10, sa=0.99)
    assert [advise(history, size, 4000, True).verdict for size in (5100, 8000)] == ["stop", "go on"]


def test_a_learner_with_nothing_left_is_done():
    learner = ActiveLearner(["a b", "c d"], tagger=FeatureCRF())
    queries = learner.propose(2)
    assert learner.advice() == Advice("go on")
    learner.teach([Answer(queries[0].id, []), Answer(queries[1].id, skip=True)])
    assert learner.advice().verdict == "done"


def test_the_words_give_sentences_and_time():
    assert in_words(Advice("go on", 1200, 9000, 0.052), 5000) == (
        "The model is still learning. Another 1,200 sentences would take about 2.5 hours, and add about 0.05 to F1."
    )
    assert in_words(Advice("stop", 1, 9, 0.0001), 1).endswith(
        "The last 1 sentence would take about 1 minute, and add less than 0.01 to F1."
    )
