"""What holds for every utility and selection rule in `conf/`."""

import numpy as np
import pytest
import torch

from alner import Corpus, Span, registry
from alner.acquisition import Candidates
from alner.corpus import Words
from alner.loop import SimulatedOracle
from alner.settings import build_learner, compose
from alner.taggers import Bagging, FeatureCRF
from tests.taggers.samples import fit

UTILITIES = [*(name for name in registry.utilities if name not in ("cheapness", "density", "rarity")), "combined"]
ALONE = [name for name in UTILITIES if name != "combined"]  # density depends on the other sentences
SELECTIONS = list(registry.selections)


def rng():
    return np.random.default_rng(0)


STRATEGIES = [(u, "diverse") for u in UTILITIES] + [(u, s) for u in ("margin", "vote_entropy") for s in SELECTIONS]


@pytest.fixture(scope="module", params=dict.fromkeys(STRATEGIES), ids="-".join)
def settings(request):
    return compose(["model=feature_crf", f"acquisition={request.param[0]}", f"selection={request.param[1]}"])


@pytest.fixture(scope="module", params=ALONE)
def utility(request, demo):
    learner = build_learner(compose(["model=feature_crf", f"acquisition={request.param}"]), demo[0].take([0]))
    return learner.engine.selector.utility


@pytest.fixture(scope="module")
def committee(demo):
    return fit(Bagging(FeatureCRF()), demo[0].take(range(40)))


def selections(settings, gold, sizes=(6, 6, 6)):
    learner, oracle, asked = build_learner(settings, gold), SimulatedOracle(gold), []
    for size in sizes:
        queries = learner.propose(size)
        learner.teach(oracle(queries))
        learner.fit()
        asked.append([query.id for query in queries])
    return asked


def test_a_utility_is_one_finite_number_from_0_a_sentence(utility, committee, demo):
    words = Words.of([*demo[1].words, ["one"], ["long"] * 3000])
    values = utility(committee, words, rng())
    assert values.shape == (len(words),)
    assert np.isfinite(values).all()
    assert 0 <= values.min() < values.max()


def test_a_utility_ignores_the_other_sentences_and_changes_no_model(utility, committee, demo):
    before, words = committee.state().arrays["sparse"].copy(), demo[1].words
    assert utility(committee, words.take(np.arange(5)), rng()) == pytest.approx(utility(committee, words, rng())[:5])
    assert np.array_equal(committee.state().arrays["sparse"], before)


def test_what_is_new_is_worth_more_than_what_was_learnt(utility, committee, demo):
    if utility.needs_committee:  # a bagged member has not seen all that was learnt, so they disagree on that too
        later = fit(Bagging(FeatureCRF()), Corpus([*demo[0].documents, *demo[1].documents]))
        assert utility(committee, demo[1].words, rng()).mean() > utility(later, demo[1].words, rng()).mean()
    elif utility.uses_model:
        learnt, new = (utility(committee.tagger, c.words, rng()).mean() for c in (demo[0].take(range(40)), demo[1]))
        assert new > 1.5 * learnt
    else:
        assert np.array_equal(utility(None, demo[1].words, rng()), utility(committee, demo[1].words, rng()))


@pytest.mark.parametrize("n", [1, 10, 1000])
def test_a_batch_starts_with_the_best_and_repeats_nothing(settings, committee, demo, n):
    words = Words.of({sentence.text: sentence.words for sentence in demo[1]}.values())
    selector = build_learner(settings, demo[1]).engine.selector
    values = selector.utility(committee, words, rng())
    rows = selector.selection(Candidates(words, values, committee.tagger, Words.of([]), rng()), n)
    assert len(set(rows)) == len(rows) == min(n, len(words))
    assert values[rows[0]] == values.max() or not selector.selection.uses_utility


@pytest.mark.slow
def test_hidden_gold_and_global_generators_change_no_selection(settings, demo):
    asked = selections(settings, demo[0])
    seen = {query_id for batch in asked for query_id in batch}
    falsified = demo[0].with_spans([s.spans if s.id in seen else [Span(0, 1, "Secret")] for s in demo[0]])
    np.random.seed(1)  # noqa: NPY002
    torch.manual_seed(1)
    assert selections(settings, falsified) == asked
    assert len(seen) == 18


@pytest.mark.slow
def test_all_strategies_share_the_seed_set(settings, demo):
    assert selections(settings, demo[0], [6]) == selections(compose(["model=feature_crf"]), demo[0], [6])


@pytest.mark.parametrize("seed_size", [1, 5])
def test_a_seed_without_entities_still_gives_full_batches(settings, demo, seed_size):
    empty = demo[0].with_spans([[]] * len(demo[0]))
    assert [len(batch) for batch in selections(settings, empty, [seed_size, 6, 6])] == [seed_size, 6, 6]
