import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Corpus, Document, Span, load_model
from alner.corpus import Provenance
from alner.hints import HuggingFaceModel, Predictions, Predictor, open_model
from alner.taggers import FeatureCRF
from tests.hints.samples import marked


def test_a_token_classifier_with_a_proposed_or_a_given_map(tiny_classifier, caplog):
    hint = open_model(tiny_classifier)
    assert hint.own_types == ("LOC", "PER")
    long = "a " * 100 + "quay"
    assert marked(hint.for_types(["Place"]), "Up to Quito now", long) == [[("Quito", "Place")], [("quay", "Place")]]
    assert "are ignored: PER" in caplog.text
    assert marked(open_model(tiny_classifier, {"loc": "B"}).for_types(["A", "B"]), "Quito") == [("Quito", "B")]


@pytest.mark.parametrize(
    ("types", "message"),
    [(None, "finds LOC, PER, and none"), ({"ORG": "A"}, "no type 'ORG'"), ({"LOC": "C"}, "no type 'C'")],
)
def test_types_that_do_not_fit_are_explained(tiny_classifier, types, message):
    with pytest.raises(AlnerError, match=message):
        open_model(tiny_classifier, types).for_types(["A", "B"])


def test_a_model_without_a_tagging_head_is_refused(tiny_encoder):
    with pytest.raises(AlnerError, match=r"no head for tagging tokens.*as the encoder"):
        open_model(tiny_encoder)


def test_a_classifiers_spans_are_cached(tiny_classifier, tmp_path, monkeypatch):
    first = marked(open_model(tiny_classifier, cache_dir=tmp_path), "Quito", "Rome")
    monkeypatch.delattr(HuggingFaceModel, "_probabilities")
    assert marked(open_model(tiny_classifier, cache_dir=tmp_path), "Quito", "Rome") == first == [[("Quito", "LOC")], []]


@pytest.mark.parametrize("kind", ["classifier", "alner"])
def test_a_saved_model_reads_its_hint_again(tiny_classifier, fitted, demo, tmp_path, kind):
    fitted.save(tmp_path / "old")
    hint = open_model(tiny_classifier if kind == "classifier" else tmp_path / "old")
    learner = ActiveLearner(demo[0], demo[0].types, tagger=FeatureCRF(), hints=[hint])
    learner.fit()
    learner.tagger.save(tmp_path / "new")
    loaded = load_model(tmp_path / "new")
    texts = ["We drove to Quito .", *(sentence.text for sentence in demo[1])]
    assert [each.name for each in loaded.hints] == [hint.name]
    assert loaded.predict(texts) == learner.tagger.predict(texts)
    assert any(loaded.predict(texts))


def test_a_spacy_pipeline(tmp_path):
    spacy = pytest.importorskip("spacy")
    pipeline = spacy.blank("en")
    pipeline.add_pipe("entity_ruler").add_patterns([{"label": "GPE", "pattern": "Oslo"}])
    pipeline.to_disk(tmp_path)
    assert marked(open_model(tmp_path).for_types(["Place"]), "😀 in Oslo") == [("Oslo", "Place")]


def test_a_zip_is_not_sought_on_the_hub(file):
    with pytest.raises(AlnerError, match="no zip of a model"):
        open_model(file("", "model.zip"))


def test_what_is_no_hint_is_refused():
    for given, message in [("terms.csv", "is no hint"), (FeatureCRF(), "has not been fitted")]:
        with pytest.raises(AlnerError, match=message):
            Predictor(given)


def test_predictions_are_matched_by_text_however_it_is_tokenised_or_split():
    whole = "Ann saw Oslo. Bob left New York."
    document = Document.from_text("a", whole).relabelled([Span(8, 12, "X"), Span(23, 31, "Y")], Provenance("model"))
    hint = Predictions(Corpus([document]))
    assert marked(hint, "Bob  left New York .", "Bob left York.") == [[("New York", "Y")], []]
    split_otherwise = Corpus([Document("b", whole, document.tokens, np.array([0, 2, 9]))])
    assert [[span[:3] for span in spans] for spans in hint.find_spans(split_otherwise)] == [
        [],
        [(0, 4, "X"), (15, 23, "Y")],
    ]
    assert hint.opinions(Corpus.from_texts(["Other text."])) == [None]
    with pytest.raises(AlnerError, match="has no spans"):
        Predictions(Corpus.from_texts([whole]))
