"""No score counts what a hint or an initial model knows of the scored labels."""

from contextlib import nullcontext

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Corpus, load_model, shipping, write
from alner.corpus import Document, Span
from alner.hints import Predictions, Predictor, Terms, read_terms, write_terms
from alner.loop import Evaluator, SimulatedOracle
from alner.settings import build_simulation, compose, load_splits
from alner.taggers import HMM, Examples, FeatureCRF
from alner.taggers.loading import tagger_from

CHANCE = 0.45
"""More than any guess scores on text from `by_heart`."""


def by_heart(sentences, seed=0):
    """Only a list or a memory can tell which of a sentence's five unique words is the name."""
    rng = np.random.default_rng(seed)
    documents = []
    for row, place in enumerate(rng.integers(5, size=sentences).tolist()):
        words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (5, 9))]
        documents.append(Document.from_words(str(row), [words], [Span(place, place + 1, "X")]))
    return Corpus(documents, language="en")


def names_in(labelled):
    return Terms({s.text[start:end]: label for s in labelled for start, end, label in s.spans}, "names")


def model_of(labelled):
    model = FeatureCRF(l2=0.01)
    model.fit(Examples.of(Corpus([sentence.alone() for sentence in labelled])), np.random.default_rng(0))
    return model


GOLD = by_heart(400)


def audited(tagger=None, train_on_audit=True):
    """A learner with 100 answers of the audit and 40 others, and the audit's sentences in their order."""
    learner = ActiveLearner(GOLD, ["X"], tagger=tagger or FeatureCRF(), train_on_audit=train_on_audit)
    audit = learner.propose_audit(100)
    learner.teach(SimulatedOracle(GOLD)(audit + learner.propose(40)))
    return learner, GOLD.take(GOLD.row_of(query.id) for query in audit)


def estimate_with(learner, hint):
    learner.add_hint(hint)
    learner.refit()
    return learner.monitor.estimate


@pytest.mark.parametrize("train_on_audit", [True, False])
@pytest.mark.parametrize("given_as", ["a hint", "an initial model", "a foreign model", "names"])
def test_what_has_learnt_the_audit_does_not_raise_the_estimate(given_as, train_on_audit, tmp_path):
    learner, audit = audited(train_on_audit=train_on_audit)
    model_of(audit).save(tmp_path)
    own = load_model(tmp_path)
    assert own.spans(audit) == [list(sentence.spans) for sentence in audit]
    if given_as == "a foreign model":
        own.learnt_from = None
    if given_as == "an initial model":
        learner.start_from(own)
    else:
        estimate_with(learner, names_in(audit) if given_as == "names" else Predictor(own, "own"))
    assert learner.monitor.estimate.sentences == 100
    assert learner.monitor.estimate.f1.value < CHANCE
    assert "is measured without" in learner.monitor.leaks.note
    assert Evaluator(audit)(learner.tagger).f1 > 0.7


@pytest.mark.parametrize("says_what_it_learnt", [True, False])
def test_a_model_that_has_learnt_a_part_of_the_audit_is_scored_on_the_rest(says_what_it_learnt):
    learner, audit = audited()
    own = model_of(audit.take(range(40)))
    own.learnt_from = own.learnt_from if says_what_it_learnt else None
    estimate = estimate_with(learner, Predictor(own, "own"))
    assert estimate.sentences == 60 if says_what_it_learnt else 50 <= estimate.sentences <= 60
    assert estimate.f1.value < CHANCE
    assert "whose labels the hint own had learnt" in learner.monitor.leaks.note


def as_saved_without_hashes(model):
    state = model.whole_state()
    del state.arrays["learnt from"]
    return tagger_from(state)


@pytest.mark.parametrize("given_as", ["a hint", "an initial model", "a pupil"])
def test_a_model_of_an_earlier_release_gets_no_credit_wherever_its_sentences_lie(given_as):
    learner, audit = audited()
    old = as_saved_without_hashes(model_of(audit.take(row for row in range(100) if row % 4)))
    if given_as == "a pupil":
        pupil = ActiveLearner(by_heart(100, seed=1), ["X"], tagger=FeatureCRF(), hints=[Predictor(old)])
        pupil.refit()
        old = tagger_from(pupil.tagger.whole_state())
    if given_as == "an initial model":
        learner.start_from(old)
    else:
        estimate_with(learner, Predictor(old, "old"))
    assert learner.monitor.estimate.sentences == 100
    assert learner.monitor.estimate.f1.value < CHANCE
    assert "Fit it anew" in learner.monitor.leaks.note


def test_predictions_that_repeat_a_later_part_of_the_labels_are_scored_on_the_rest():
    learner, audit = audited()
    estimate = estimate_with(learner, Predictions(model_of(audit.take(range(40, 85))).label(GOLD)))
    assert 50 <= estimate.sentences <= 55
    assert estimate.f1.value < CHANCE


def test_a_tagger_without_a_twin_has_no_estimate_and_says_why():
    learner, audit = audited(HMM(), train_on_audit=False)
    assert estimate_with(learner, Predictor(model_of(audit), "own")) is None
    assert "100 sentences whose labels the hint own had learnt" in learner.monitor.leaks.note
    learner.remove_hint("own")
    learner.refit()
    assert (learner.monitor.estimate.sentences, learner.monitor.leaks.note) == (100, "")


def test_a_list_that_knows_the_unlabelled_text_as_well_gets_its_credit():
    learner, _ = audited()
    assert estimate_with(learner, names_in(GOLD)).f1.value > 0.7
    assert not learner.monitor.leaks.note


def test_a_saved_learner_has_the_same_estimate(tmp_path):
    learner, audit = audited(train_on_audit=False)
    estimate = estimate_with(learner, names_in(audit))
    learner.save(tmp_path)
    other = ActiveLearner(GOLD, ["X"], tagger=FeatureCRF(), hints=[names_in(audit)])
    other.load(tmp_path)
    assert (other.monitor.estimate, other.monitor.leaks) == (estimate, learner.monitor.leaks)
    assert learner.engine.labelled_count == 40


def test_a_model_knows_what_its_teachers_have_learnt_from():
    learner, audit = audited()
    pupil = ActiveLearner(
        by_heart(100, seed=1), ["X"], tagger=FeatureCRF(), hints=[Predictor(model_of(audit))], keep_hints=False
    )
    pupil.refit()
    estimate_with(learner, Predictor(pupil.tagger, "pupil"))
    assert learner.monitor.leaks.dropped == ("pupil",)


def test_a_hints_card_counts_nothing_that_it_has_learnt(tmp_path):
    learner, audit = audited()
    write_terms(audit, tmp_path / "terms.csv")
    learner.add_hint(Predictor(model_of(audit), "own"))
    learner.add_hint(read_terms(tmp_path / "terms.csv"))
    model, terms = learner.hint_reports()
    assert (model.labelled, terms.labelled, terms.recall) == (40, 140, 0)
    assert model.recall < CHANCE


@pytest.mark.parametrize("kind", ["default", "fast"])
@pytest.mark.parametrize("given_as", ["hints", "initial", "names", "exported names"])
def test_a_final_models_score_owes_nothing_to_the_scored_labels(given_as, kind, tmp_path):
    labelled = GOLD.take(range(250))
    write_terms(labelled, tmp_path / "terms.csv")
    given = {
        "hints": {"hints": [Predictor(model_of(labelled))]},
        "initial": {"initial": model_of(labelled)},
        "names": {"hints": [names_in(labelled)]},
        "exported names": {"hints": [read_terms(tmp_path / "terms.csv")]},
    }[given_as]
    model = shipping.fit(labelled, GOLD, tagger=FeatureCRF(), kind=kind, **given)
    assert model.facts["score"]["f1"] < CHANCE
    assert "is measured without" in shipping.model_card(model)
    assert len(model.learnt_from) == 250


def test_an_exported_list_hides_just_the_names_that_it_has_from_the_test_set(tmp_path):
    train, test = GOLD.take(range(100)), GOLD.take(range(100, 150))
    reworded = test.with_documents([Document.from_text(d.id, f"{d.text} too", d.spans) for d in test.documents])
    scores = {}
    for name, source in {"the test set": test, "other text with its names": reworded}.items():
        write_terms(source, tmp_path / "terms.csv")
        model = shipping.fit(train, test=test, tagger=FeatureCRF(), hints=[read_terms(tmp_path / "terms.csv")])
        scores[name] = model.facts["score"]["f1"]
    assert scores["the test set"] < CHANCE < scores["other text with its names"]


def test_a_list_that_hides_a_name_finds_what_a_list_without_it_does():
    text = Corpus.from_texts(["The New York Times left Oslo."]).words
    others = {"York": "Town", "New York": "Town", "Times": "Paper", "Oslo": "Town"}
    hiding = Terms({"New York Times": "Paper", **others}).hiding({"newyorktimes"})
    assert hiding.spans_in(text) == Terms(others).spans_in(text) == [[(1, 3, "Town"), (3, 4, "Paper"), (5, 6, "Town")]]


def test_patterns_are_never_hidden():
    pattern = Terms({"/[a-h][a-p]{8}/": "X"})
    assert "score_note" not in shipping.fit(GOLD.take(range(150)), tagger=FeatureCRF(), hints=[pattern]).facts


def test_a_simulation_refuses_a_hint_from_its_test_set(tmp_path):
    model_of(load_splits(compose().data).test).save(tmp_path)
    settings = compose(["model=feature_crf", f"hints.model={tmp_path}"])
    with pytest.raises(AlnerError, match="made from the test set's labels"):
        build_simulation(settings, load_splits(settings.data))


@pytest.mark.parametrize(("rows", "is_refused"), [(range(400), True), (range(350), False)])
def test_a_simulation_refuses_a_plain_list_with_all_names_of_its_test_set(rows, is_refused, tmp_path):
    write(GOLD.take(range(300)), tmp_path / "train.jsonl")
    write(GOLD.take(range(300, 400)), tmp_path / "test.jsonl")
    (tmp_path / "names.txt").write_text("\n".join(name for name, _ in names_in(GOLD.take(rows)).terms))
    files = {"data.train": "train.jsonl", "data.test": "test.jsonl", "hints.terms": "names.txt"}
    settings = compose(["model=feature_crf", *(f"{key}={tmp_path / name}" for key, name in files.items())])
    with pytest.raises(AlnerError, match="made from the test set's labels") if is_refused else nullcontext():
        assert build_simulation(settings, load_splits(settings.data)).learner.hints


def test_the_audit_turns_to_text_that_comes_later():
    learner, _ = audited()
    learner.refit()
    assert learner.monitor.uncovered == 0
    more = Corpus(Document.from_words(f"new {d.id}", [d.sentences[0].words]) for d in by_heart(100, 1).documents)
    learner.extend(more)
    assert learner.monitor.uncovered == 0.2
    queries = learner.propose_audit(25)
    assert all(query.id.startswith("new") for query in queries)
    learner.teach(SimulatedOracle(more)(queries))
    learner.refit()
    assert learner.monitor.uncovered == 0
