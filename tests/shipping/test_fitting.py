from dataclasses import replace

import numpy as np
import pytest

from alner import AlnerError, Corpus, Document, Provenance, Span, evaluate, shipping
from alner.hints import Predictor, Terms
from alner.policy.final_models import held_out
from alner.taggers import Examples, FeatureCRF, FrozenTransformerCRF
from alner.taggers.linear import student


@pytest.fixture
def fits(monkeypatch):
    """The sentences of each fit of a linear CRF."""
    seen, original = [], FeatureCRF._fit

    def note(self, examples, *arguments):
        seen.append({tuple(example.words) for example in examples.items})
        original(self, examples, *arguments)

    monkeypatch.setattr(FeatureCRF, "_fit", note)
    return seen


def test_the_model_has_every_label_and_its_score_is_from_sentences_that_a_twin_never_saw(demo, fits):
    labelled = demo[0].take(range(150))
    model = shipping.fit(labelled, demo[0], tagger=FeatureCRF())
    basis, rows = held_out(list(labelled), 0)
    held = {tuple(labelled[row].words) for row in rows}
    assert (model.facts["score"]["basis"], model.facts["score"]["sentences"]) == (basis, 30) == ("labels", len(rows))
    assert [held <= seen for seen in fits] == [True, True, False, False]
    assert all(held.isdisjoint(seen) for seen in fits[2:])
    assert model.facts["labels"]["sentences"] == 150


def test_a_test_set_is_learnt_neither_from_the_labels_nor_from_the_pool(demo, fits):
    test = demo[0].take(range(40))
    model = shipping.fit(demo[0].take(range(30, 100)), demo[0], test=test, tagger=FeatureCRF(), kind="fast")
    assert all(seen.isdisjoint(tuple(sentence.words) for sentence in test) for seen in fits)
    assert model.facts["score"]["f1"] == pytest.approx(evaluate(test, model.label(test)).f1)


def test_the_audit_is_held_out_and_machines_labels_never_are(demo):
    def facts(origins):
        labelled = Corpus(replace(s.alone(), provenance=o) for s, o in zip(demo[0], origins, strict=False))
        return shipping.fit(labelled, tagger=FeatureCRF()).facts

    audit, person, machine = Provenance("person", audit=True), Provenance("person"), Provenance("model")
    score = facts([audit] * 25 + [person] * 25 + [machine] * 50)["score"]
    assert (score["basis"], score["sentences"]) == ("audit", 25)
    few = facts([audit] * 10 + [machine] * 200)
    assert ("score" in few, few["labels"]["sentences"]) == (False, 10)


def test_self_tags_are_not_learnt_as_peoples_labels():
    document = Document.from_text("1", "Ann saw Oslo.", [Span(0, 3, "Person"), Span(8, 12, "City")])
    labelled = Corpus([replace(document, provenance=Provenance("person", self_tagged=[(4, 13)]))])
    assert shipping.fit(labelled, tagger=FeatureCRF()).facts["labels"]["spans"] == {"Person": 1}


def test_a_documents_sentences_are_held_out_together(demo):
    documents = [replace(s.alone(), meta={"document": row // 5}) for row, s in enumerate(demo[0].take(range(150)))]
    _, rows = held_out(list(Corpus(documents)), 0)
    assert (len(rows), len({row // 5 for row in rows})) == (30, 6)


def test_a_package_is_scored_only_on_what_its_model_has_not_learnt(demo, fitted, tmp_path):
    shipping.write_wheel(fitted, tmp_path, "tagger", test=demo[0].take(range(20, 70)))
    assert "a test set of 30 sentences" in (tmp_path / "README.md").read_text()
    with pytest.raises(AlnerError, match="has learnt every labelled sentence"):
        shipping.write_wheel(fitted, tmp_path, "tagger", test=demo[0].take(range(40)))


def test_lists_stay_in_the_model_and_other_hints_only_teach_it(demo, fitted):
    hints = [Terms({"Oslo": demo[0].types[0]}), Predictor(fitted)]
    for kind, keep, kept in [("default", True, ["terms"]), ("fast", True, ["terms"]), ("fast", False, [])]:
        options = {"kind": kind, "hints": hints, "keep_hints": keep}
        model = shipping.fit(demo[0].take(range(20)), demo[0], tagger=FeatureCRF(), **options)
        assert [hint.name for hint in model.hints] == kept
    assert hints[1].is_portable and "score" not in model.facts


def test_a_fast_student_needs_no_encoder(demo, tiny_encoder):
    teacher = FrozenTransformerCRF(encoder=tiny_encoder)
    model = shipping.fit(demo[0].take(range(60)), demo[0], kind="fast", tagger=teacher, test=demo[1])
    assert (type(model), teacher.is_fitted, model.facts["labels"]["sentences"] <= 60) == (FeatureCRF, False, True)
    assert model.facts["score"]["f1"] > 0.5


def test_folding_the_vectors_into_the_words_changes_no_score_and_reaches_unseen_words():
    def corpus(*towns):
        texts = [f"We saw {word} there ." for word in towns]
        return Corpus.from_texts(texts).with_spans([[(7, 11, "X")] * (word in ("oslo", "rome")) for word in towns])

    vectors = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [0.5, 0.5]], dtype=np.float32)
    reader = student._LexiconReader()
    reader.read(student.Lexicon(["oslo", "rome", "bonn", "cats", "dogs", "fish", "saw"], vectors))
    reader.fit(Examples.of(corpus(*["oslo", "rome", "cats", "dogs"] * 5)), np.random.default_rng(0))
    unseen = corpus("bonn", "fish", "BONN", "what")
    before = reader.posterior(unseen.words).emissions
    reader.fold()
    (folded := FeatureCRF()).restore(reader.state())
    assert folded.posterior(unseen.words).emissions == pytest.approx(before, abs=1e-4)
    assert list(map(len, folded.spans(unseen)))[:3] == [1, 0, 1]


def test_misuse_is_explained(demo):
    for arguments, message in [
        ({"kind": "quick"}, "default, fast, fine_tuned"),
        ({"test": demo[1].without_labels()}, "no labelled spans"),
        ({"test": demo[0]}, "outside the test set"),
    ]:
        with pytest.raises(AlnerError, match=message):
            shipping.fit(demo[0], tagger=FeatureCRF(), **arguments)
