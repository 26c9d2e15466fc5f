from dataclasses import replace

import numpy as np
import pytest

from alner import ActiveLearner, Answer, Corpus, Goal, Span, evaluate, load_model, registry, shipping
from alner.acquisition import Balance, Cost, VoteEntropy
from alner.corpus import Provenance
from alner.corpus.nesting import innermost, levels, nested, unlearnable, with_flat_ones_marked
from alner.hints import Terms
from alner.loop import Partial, SelfTagging, SimulatedOracle
from alner.loop.triage import assess
from alner.taggers import Bagging, Example, Examples, FeatureCRF, MCDropout
from tests.nested import nested_corpus

POOL, TEST = nested_corpus(150), nested_corpus(45, seed=1)
RNG = np.random.default_rng(0)


def f1(tagger):
    return evaluate(TEST, tagger.label(TEST)).f1


def taught(rounds=2, pool=POOL, oracle=None, **options):
    learner = ActiveLearner(pool, POOL.types, **{"tagger": FeatureCRF()} | options)
    for _ in range(rounds):
        learner.teach((oracle or SimulatedOracle(pool))(learner.propose(30)))
        learner.fit()
    return learner


def test_the_views_of_some_spans():
    outer, middle, inner, crossing = Span(0, 9, "A"), Span(0, 5, "B"), Span(0, 2, "C"), Span(8, 11, "D")
    spans = [outer, middle, inner, crossing]
    assert nested(spans) == [inner, middle]
    assert innermost(spans[:3]) == [inner]
    assert unlearnable(spans) == [middle, crossing]
    assert levels(spans) == [[outer], [middle, crossing], [inner]]


@pytest.mark.parametrize("name", sorted(registry.taggers))
def test_every_tagger_learns_nested_spans_and_keeps_them(name, tiny, tmp_path):
    tagger = registry.taggers[name](**tiny[name] | ({"min_steps": 150} if "min_steps" in tiny[name] else {}))
    tagger.fit(Examples.of(POOL), RNG)
    found = tagger.spans(TEST)
    assert sum(bool(nested(spans)) for spans in found) >= 10
    assert [[each.span for each in spans] for spans in tagger.find_spans(TEST)] == found
    tagger.save(tmp_path)
    assert load_model(tmp_path).spans(TEST) == tagger.clone().spans(TEST) == found
    assert tagger.unfitted().inner_view is None


def test_a_span_inside_another_and_two_types_on_the_same_words_are_found():
    found = taught().tagger.predict(["We saw Bank of Riga today .", "We saw Riga scored today ."])
    assert found == [[(7, 19, "Org"), (15, 19, "Town")], [(7, 11, "Org"), (7, 11, "Town")]]


def test_flat_labels_with_one_slip_pay_nothing(demo):
    examples = Examples.of(demo[0])
    place, first = next(pair for pair in enumerate(examples.items) if pair[1].spans)
    examples.items[place] = replace(first, nested=[first.spans[0]._replace(label="Place")])
    tagger = FeatureCRF()
    tagger.fit(Examples.of(POOL), RNG)
    tagger.fit(examples, RNG)
    assert tagger.inner_view is None


@pytest.mark.parametrize(("is_flat", "finds_inner"), [(True, True), (False, False)])
def test_answers_under_a_flat_schema_are_no_evidence_against_inner_spans(is_flat, finds_inner):
    banks = [sentence for sentence in POOL if "Bank" in sentence.text]
    flat = [Example.of(s, [span for span in s.spans if span.label == "Org"], (), is_flat=is_flat) for s in banks[3:]]
    tagger = FeatureCRF()
    tagger.fit(Examples([*flat, *(Example.of(s, s.spans, ()) for s in banks[:3])]), RNG)
    assert (Span(15, 19, "Town") in tagger.predict(["We saw Bank of Riga today ."])[0]) == finds_inner


def test_a_flat_answer_says_so_in_the_export_and_judges_no_inner_span():
    learner = ActiveLearner(["Bank of Riga"], tagger=FeatureCRF())
    learner.teach([Answer(learner.propose(1)[0].id, [(0, 12, "Org")], flat=True)])
    (document,) = learner.labelled().documents
    predicted = Corpus([document.relabelled([Span(0, 12, "Org"), Span(8, 12, "Town")])])
    assert evaluate(learner.labelled(), predicted).f1 == 1
    assert evaluate(Corpus([replace(document, provenance=Provenance())]), predicted).precision == 0.5


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"tagger": Bagging(FeatureCRF()), "utility": VoteEntropy()},
        lambda: {"balance": Balance("focus"), "cost": Cost()},
        lambda: {"balance": Balance("boost")},
        lambda: {"hints": [Terms({"Oslo": "Town", "Bank of Lima": "Org"})]},
        lambda: {"hints": [Terms({"Oslo": "Town"})], "keep_hints": False},
        lambda: {"annotation": Partial()},
        lambda: {"annotation": SelfTagging()},
    ],
)
def test_the_learners_parts_work_with_nested_spans(options, tmp_path):
    learner = taught(3, **options())
    assert f1(learner.tagger) > 0.9
    exported = learner.labelled()
    gold = Corpus([POOL[POOL.row_of(document.id)].alone() for document in exported.documents])
    assert evaluate(gold, exported).f1 > 0.95
    learner.save(tmp_path)
    loaded = taught(0, **options())
    loaded.load(tmp_path)
    assert (loaded.rank(5), f1(loaded.tagger)) == (learner.rank(5), f1(learner.tagger))


def test_a_dropout_committee_has_members_for_both_views(tiny):
    committee = MCDropout(registry.taggers["bilstm_crf"](**tiny["bilstm_crf"]), passes=2)
    committee.fit(Examples.of(POOL), RNG)
    outer, inner = (next(iter(next(view.members(TEST.words, RNG)))).best_path() for view in committee.span_views)
    assert (outer != inner).any()


def test_a_nested_model_to_start_from_keeps_its_inner_spans():
    learner = ActiveLearner(POOL, POOL.types, tagger=FeatureCRF())
    learner.start_from(taught().tagger)
    assert f1(learner.tagger) > 0.95


def test_a_forgotten_inner_span_is_the_likeliest_label_error():
    forgetful = POOL.with_documents(
        [replace(each, spans=each.spans[:1]) if each.id == "n1" else each for each in POOL.documents]
    )
    first, *_ = taught(5, forgetful).label_errors()
    assert (first.sentence.document.id, first.reason, first.given) == ("n1", "missed", ())
    assert first.proposed == POOL[1].spans[1:]


def test_a_nested_collection_is_finished():
    pool = nested_corpus(400)
    learner = taught(12, pool, goal=Goal(0.85))
    certificate = learner.certificate()
    assert certificate["collection"]["unread"] > 100
    assert evaluate(pool, Corpus(list(learner.finished()))).recall >= certificate["recall"] >= 0.85


def test_another_tool_is_offered_each_nested_span_with_a_second_type():
    (view,) = assess(taught().tagger, TEST.take([1]))
    assert [(best.span, second[:2]) for best, second in view.spans] == [(span, span[:2]) for span in TEST[1].spans]


def test_the_fast_student_learns_nested_spans(tiny):
    teacher = registry.taggers["frozen_transformer_crf"](**tiny["frozen_transformer_crf"])
    student = shipping.fit(POOL.take(range(45)), POOL.without_labels(), kind="fast", tagger=teacher)
    assert (student.name, f1(student) > 0.9) == ("feature_crf", True)


def test_a_flat_file_beside_a_nested_one_is_marked_as_flat(demo):
    assert [each.documents[0].provenance.flat for each in with_flat_ones_marked([POOL, demo[0]])] == [False, True]
    assert not with_flat_ones_marked([demo[0]])[0].documents[0].provenance.flat


def test_a_concept_goes_by_the_type_and_an_acronyms_capitals():
    terms = Terms([("IL-2", "protein", "P"), ("IL-2", "DNA", "G"), ("CAT", "gene", "C"), ("cat", "animal", "A")])
    asked = [("IL-2", "DNA"), ("IL - 2", "RNA"), ("cat", "gene"), ("CAT", "gene"), ("il-2", "DNA")]
    assert [terms.concept_of(*each) for each in asked] == ["G", "P", "A", "C", None]
