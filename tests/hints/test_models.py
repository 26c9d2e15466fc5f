import json
import shutil

import numpy as np
import pytest
import torch

from alner import ActiveLearner, AlnerError, Corpus, Document, Span, load_model
from alner.corpus import Provenance
from alner.hints import HuggingFaceModel, Predictions, Predictor, open_model
from alner.hints.classifier_tags import tags_among
from alner.settings import compose
from alner.settings.hints import build_hints
from alner.storage import Checkpoint
from alner.taggers import FeatureCRF, FrozenTransformerCRF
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


def relabelled(classifier, folder, labels):
    """It gives most words the first label, and those with a q at their start the second."""
    config = json.loads((shutil.copytree(classifier, folder / "relabelled") / "config.json").read_text())
    config |= {"id2label": dict(enumerate(labels)), "label2id": {label: at for at, label in enumerate(labels)}}
    (folder / "relabelled" / "config.json").write_text(json.dumps(config))
    return str(folder / "relabelled")


@pytest.mark.parametrize(
    "labels",
    [
        ["O", "B-LOC", "I-LOC", "X"],
        ["O", "B-LOC", "[CLS]", "[SEP]"],
        ["[PAD]", "B-LOC", "O", "X"],
        ["<pad>", "LOC", "O", "X"],
        ["PAD", "LOC-B", "O", "LOC-I"],
    ],
)
def test_labels_that_are_no_tags_are_no_types(tiny_classifier, tmp_path, labels):
    hint = open_model(relabelled(tiny_classifier, tmp_path, labels))
    assert hint.own_types == ("LOC",)
    assert marked(hint, "Quito") == [("Quito", "LOC")]
    assert {label for _, label in marked(hint, "Up to Quito now")} == {"LOC"}


def test_bare_labels_are_types_wherever_the_outside_stands(tiny_classifier, tmp_path):
    assert open_model(relabelled(tiny_classifier, tmp_path, ["PAD", "LOC", "O", "X"])).own_types == ("LOC", "PAD", "X")
    assert tags_among(["O", "B-PER", "MISC", "X"]) == {0: "O", 1: "B-PER", 2: "I-MISC"}


def test_a_stored_map_of_whole_labels_goes_on_working(tiny_classifier, tmp_path):
    state = open_model(relabelled(tiny_classifier, tmp_path, ["[PAD]", "B-LOC", "O", "X"])).state()
    types = {"B-LOC": "Place", "O": None, "X": None, "[PAD]": None}
    hint = HuggingFaceModel.restored(Checkpoint(state.values | {"types": types}))
    assert marked(hint.for_types(["Place"]), "Quito") == [("Quito", "Place")]


def test_the_device_reaches_every_model_among_the_hints(tiny_classifier, tiny_encoder, demo, tmp_path, monkeypatch):
    hint = open_model(tiny_classifier, {"LOC": "Place"})
    taggers = {"inner": FrozenTransformerCRF(encoder=tiny_encoder, cache_dir=str(tmp_path)), "outer": FeatureCRF()}
    for name, tagger in taggers.items():
        learner = ActiveLearner(demo[0].take(range(30)), demo[0].types, tagger=tagger, hints=[hint])
        learner.fit()
        learner.tagger.save(tmp_path / name)
        hint = open_model(tmp_path / name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("A GPU was sought."))
    for model in (tiny_classifier, tmp_path / "outer"):
        (built,) = build_hints(compose(["device=cpu", f"hints.model={model}"]))
        assert built.own_types
    (outer,) = load_model(tmp_path / "outer", device="cpu").hints
    assert outer._predictor.hints[0].device == outer._predictor.encoder.device == torch.device("cpu")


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
