import importlib
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from packaging.requirements import Requirement
from pytest import approx

from alner import AlnerError, Corpus, Span, evaluate, read, registry, shipping
from alner.corpus import Splitting
from alner.corpus.prediction import ScoredSpan
from alner.hints import Predictor, Terms
from alner.shipping import exporting, precision, vendoring, wheels
from alner.shipping.smoothing import smooth
from alner.taggers import HMM, Examples, FeatureCRF
from tests.conftest import missing
from tests.nested import nested_corpus

ODD = ["", " \n", "😀 Zzyzx and q7-x, or QQ.\r\nMore [SEP] of it. 東京", "word " * 90]

ALONE = """
import json, sys
sys.path[:0] = [sys.argv[1]]
for name in ("alner", "torch", "numba", "transformers", "scipy", "pandas", "pyarrow", "spacy", "socket"):
    sys.modules[name] = None
import packed
print(json.dumps(packed.load().predict(json.loads(sys.argv[2]), probabilities=True)))
"""


def assert_alike(found, expected):
    assert [[tuple(e[:4]) for e in each] for each in found] == [[e[:4] for e in each] for each in expected]
    probabilities = [entity.probability for each in expected for entity in each]
    assert probabilities and [e[4] for each in found for e in each] == approx(probabilities, abs=0.01)


@pytest.fixture
def imported(installed, monkeypatch):
    def load(tagger, name, **options):
        monkeypatch.syspath_prepend(installed(tagger, name, **options))
        return importlib.import_module(name)

    return load


@pytest.mark.slow
def test_a_wheel_holds_the_encoder_and_the_terms_and_needs_neither_alner_nor_a_network(frozen, demo, installed):
    site = installed(frozen, "packed", precision="float32")
    texts = [*ODD, *(sentence.text for sentence in demo[1].take(range(30)))]
    done = subprocess.run([sys.executable, "-I", "-c", ALONE, site, json.dumps(texts)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert_alike(json.loads(done.stdout), frozen.predict(texts, probabilities=True))
    (distribution,) = metadata.distributions(path=[str(site)])
    required = {Requirement(line).name for line in distribution.requires}
    assert required == {*vendoring.libraries().values(), "onnxruntime", "tokenizers"}
    assert required >= {"numpy", "platformdirs", "PyStemmer", "regex", "safetensors", "sentencex", "xxhash"}
    assert "can be recovered" in distribution.read_text("METADATA")


def test_a_wheel_with_one_of_spacys_patterns_requires_spacy(demo, imported):
    tagger = FeatureCRF()
    tagger.use_hints([Terms([([{"LOWER": "otter"}], "Species")])])
    tagger.fit(Examples.of(demo[0].take(range(60))), np.random.default_rng(0))
    texts = [sentence.text for sentence in demo[1]]
    assert any("otter" in text for text in texts)
    package = imported(tagger, "with_patterns")
    assert_alike(package.load().predict(texts, probabilities=True), tagger.predict(texts, probabilities=True))
    assert "spacy" in {Requirement(line).name for line in metadata.requires("with_patterns")}


@pytest.mark.parametrize("library", ["tokenizers", "onnxruntime", "numpy", "google-re2", "spacy"])
def test_a_wheel_takes_no_later_major_release_of_a_library(library):
    allowed, here = Requirement(wheels._requirement(library)).specifier, metadata.version(library)
    assert here in allowed and f"{int(here.split('.')[0]) + 1}.0" not in allowed


def test_a_test_set_with_none_of_the_models_types_is_refused(fitted, tmp_path):
    (tmp_path / "other.conll").write_text("Oslo B-Other\nrains O\n")
    with pytest.raises(AlnerError, match="has the types Other, and the model"):
        shipping.write_wheel(fitted, tmp_path, test=read(tmp_path / "other.conll"))


@pytest.mark.slow
def test_a_fine_tuned_model_in_int8_reads_each_sentence_alike_in_any_company(fine_tuned, demo, imported, tmp_path):
    model = imported(fine_tuned, "tuned", precision="int8", test=demo[1]).load()
    texts = [sentence.text for sentence in demo[1]]
    found = model.predict(texts, probabilities=True)
    assert_alike([model.predict([text], probabilities=True)[0] for text in texts], found)
    assert np.mean([a == b for a, b in zip(model.predict(texts), fine_tuned.predict(texts), strict=True)]) > 0.9
    assert "runs in int8" in (card := (tmp_path / "dist" / "README.md").read_text()) and "Before it was" in card


@pytest.mark.parametrize(
    ("basis", "sentences", "missed", "chosen"),
    [
        (None, 300, 0, "float32"),
        ("test", 300, 2, "int8"),
        ("test", 300, 4, "float32"),
        ("test", 100, 0, "float32"),
        ("pool", 300, 2, "int8"),
        ("pool", 300, 4, "float32"),
        ("pool", 100, 0, "float32"),
    ],
)
def test_int8_needs_proof_on_the_models_own_text(frozen, monkeypatch, tmp_path, basis, sentences, missed, chosen):
    """The graphs are stand-ins, each of which holds the number of sentences whose span it misses."""

    def packaged(folder):
        misses = int((folder / "encoder.onnx").read_text())
        spans = [[]] * misses + [[Span(0, 4, "X")]] * (sentences - misses)
        scored = [[ScoredSpan(*span, 1) for span in each] for each in spans]
        return SimpleNamespace(spans=lambda _: spans, find_spans=lambda _: scored)

    monkeypatch.setattr(exporting, "write_graph", lambda _, path, __: path.write_text("0"))
    monkeypatch.setattr(exporting, "quantise", lambda _, path: path.write_text(str(missed)))
    monkeypatch.setattr(exporting, "likeness", lambda *_: 1)
    monkeypatch.setattr(precision, "PackagedModel", packaged)
    text = Corpus.from_texts(["Омск"] * sentences)
    test = text.with_spans([[(0, 4, "X")]] * sentences) if basis == "test" else None
    (folder := tmp_path / "data").mkdir()
    assert precision.write_encoder(frozen, folder, tmp_path, "auto", test, text if basis == "pool" else None) == chosen
    assert int((folder / "encoder.onnx").read_text()) == (missed if chosen == "int8" else 0)


@pytest.mark.slow
@pytest.mark.parametrize("chosen", ["float32", "int8"])
def test_an_encoder_whose_weights_need_a_file_of_their_own(frozen, demo, imported, monkeypatch, tmp_path, chosen):
    monkeypatch.setattr("torch.onnx._internal.exporter._onnx_program._LARGE_MODEL_THRESHOLD", 0)
    model = imported(frozen, f"large_{chosen}", precision=chosen).load()
    assert (tmp_path / "site" / f"large_{chosen}" / "model" / "encoder.onnx.data").exists()
    texts = [sentence.text for sentence in demo[1]]
    assert np.mean([a == b for a, b in zip(model.predict(texts), frozen.predict(texts), strict=True)]) > 0.9


@pytest.mark.parametrize("rules", [1, 2])
def test_a_wheel_splits_as_its_model_does(demo, imported, monkeypatch, rules):
    (tagger := FeatureCRF("de")).fit(Examples.of(demo[0].take(range(40))), np.random.default_rng(0))
    tagger.splitting = Splitting(("Bhf",), rules)
    text = "Am 3. Mai kam z.B. Dr. Roth zum Bhf. Ulm.\n1. Erstens\n2. Zweitens\n\nភាសាខ្មែរ " + "Wort " * 300
    model, seen = imported(tagger, f"german_{rules}").load(), []
    monkeypatch.setattr(model, "spans", lambda corpus: [seen.append(each.words) or [] for each in corpus])
    model.predict([text])
    assert seen == list(Corpus.from_texts([text], "de", tagger.splitting).words)
    assert seen != list(Corpus.from_texts([text], "de").words)


@pytest.mark.parametrize("library", ["sentencex", "regex", "PyStemmer"])
def test_a_wheel_runs_only_with_the_releases_that_read_its_models_text(fitted, imported, tmp_path, library):
    package, wanted = imported(fitted, f"with_{library.lower()}"), f"{library}=={metadata.version(library)}"
    assert wanted in metadata.requires(package.__name__)
    (tmp_path / "site" / f"{library.lower()}-9999.1.dist-info").mkdir()
    with pytest.raises(ValueError, match=f"9999.1 is installed.*pip install {wanted}"):
        package.load()


def test_a_library_that_the_copied_modules_import_is_required(monkeypatch):
    monkeypatch.setattr(vendoring, "_sources", lambda: {"a": "import json, re2\nfrom alner.arrays import Ints"})
    assert vendoring.libraries.__wrapped__() == {"re2": "google-re2"}


@pytest.mark.slow
def test_smoothing_evens_the_channels_and_changes_no_result():
    torch.manual_seed(0)
    network, inputs = torch.nn.Sequential(torch.nn.Linear(4, 3)), torch.randn(500, 4) * torch.tensor([1, 1, 1, 100])
    before = network(inputs).tolist()
    smooth(network, [inputs])
    assert network(inputs).tolist() == [approx(row, abs=1e-3) for row in before]
    assert network[0].factors.tolist() == approx([1, 1, 1, 0.1], rel=0.1)


def test_a_package_pickles_serves_threads_and_takes_any_text(fitted, demo, imported):
    package = imported(fitted, "sparse_one")
    model, texts = package.load(), [*ODD, *(sentence.text for sentence in demo[1])]
    assert pickle.loads(pickle.dumps(model)) is model is package.load()
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda text: model.predict([text])[0], texts)) == fitted.predict(texts)
    assert model.predict([]) == []
    long = "\n\n".join(texts[4:] * 130)[:1_000_000]
    assert_alike(model.predict([long], True), fitted.predict([long], True))
    for given, message in [
        ("text", "list of texts"),
        (["a", None], "Text 2 is of type None"),
        (["a" * 10_000_001], "10,000,000"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(given)


@pytest.mark.parametrize("transitions", [True, False])
def test_a_tag_on_every_token(demo, imported, transitions):
    sentences = demo[0].take(range(30))
    tagged = sentences.with_spans([[(a, b, f"L{min(b - a, 3)}") for a, b in s.tokens.tolist()] for s in sentences])
    tagged.kind = "tags"
    (tagger := FeatureCRF(transitions=transitions)).fit(Examples.of(tagged), np.random.default_rng(0))
    assert_alike(imported(tagger, f"tags_{transitions:d}").load().predict(ODD, True), tagger.predict(ODD, True))


def test_it_is_a_spacy_component(fitted, demo, imported, tmp_path):
    if not importlib.util.find_spec("spacy"):
        missing("spaCy")
    import spacy

    imported(fitted, "for_spacy")
    (entry,) = metadata.entry_points(group="spacy_factories", name="for_spacy")
    entry.load()  # spaCy lists the entry points once, when it is first imported
    (nlp := spacy.blank("en")).add_pipe("for_spacy")
    nlp.to_disk(tmp_path / "pipeline")
    texts = [sentence.text for sentence in demo[1].take(range(10))]
    found = [[(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts)]
    assert any(found) and found == fitted.predict(texts)
    again = spacy.load(tmp_path / "pipeline")
    text, (start, end, _) = next((text, spans[0]) for text, spans in zip(texts, found, strict=True) if spans)
    doc = again.make_doc(text)
    doc.ents = [doc.char_span(start, end, "EARLIER")]
    assert again(doc).ents[0].label_ == "EARLIER"


def test_what_a_package_cannot_hold_is_refused_before_anything_is_written(fitted, demo, tmp_path):
    hinted, hmm = fitted.clone(), HMM()
    hinted.use_hints([Predictor(fitted, "older")])
    hmm.fit(Examples.of(demo[0].take(range(9))), np.random.default_rng(0))
    for tagger, options, message in [
        (hinted, {}, "needs the hint older"),
        (hmm, {}, "hmm model cannot"),
        (FeatureCRF(), {}, "not been fitted"),
        (fitted, {"name": "a b"}, "small letters"),
        (fitted, {"name": "json"}, "json_tagger"),
        (fitted, {"version": "new"}, "such as 1.0"),
        (fitted, {"test": Corpus.from_texts(["a"])}, "no labelled"),
    ]:
        with pytest.raises(AlnerError, match=message):
            shipping.write_wheel(tagger, tmp_path, **options)
    assert not any(tmp_path.iterdir())


def test_a_types_name_stays_text_in_the_card(demo):
    sentences = demo[0].take(range(9))
    (tagger := FeatureCRF()).fit(Examples.of(sentences.with_spans([[(0, 1, "<b>|x")]] * 9)), np.random.default_rng(0))
    assert r"| \<b\>\|x | 9 |" in shipping.model_card(tagger)


@pytest.mark.parametrize("measure", ["exact", "masked"])
def test_a_wheel_keeps_its_models_recall(demo, imported, measure):
    tagger, texts = FeatureCRF(), [sentence.text for sentence in demo[1]]
    tagger.fit(Examples.of(demo[0].take(range(40))), np.random.default_rng(0))
    plain = tagger.predict(texts)
    shipping.set_recall(tagger, evaluate(demo[1], tagger.label(demo[1]), measure).recall + 0.02, measure, demo[1])
    assert sum(map(len, tagger.predict(texts))) > sum(map(len, plain))
    found = imported(tagger, f"eager_{measure}").load().predict(texts, probabilities=True)
    assert_alike(found, tagger.predict(texts, probabilities=True))


@pytest.mark.parametrize("name", ["feature_crf", pytest.param("transformer_crf", marks=pytest.mark.slow)])
def test_a_wheel_finds_nested_spans_and_puts_them_in_spacys_spans(imported, tiny, name):
    tagger = registry.taggers[name](**tiny[name] | ({"min_steps": 150} if tiny[name] else {}))
    tagger.fit(Examples.of(nested_corpus(90)), np.random.default_rng(0))
    texts = [sentence.text for sentence in nested_corpus(20, seed=1)]
    package = imported(tagger, f"nested_{name}")
    assert_alike(package.load().predict(texts, probabilities=True), tagger.predict(texts, probabilities=True))
    spacy = pytest.importorskip("spacy")
    component = importlib.import_module(f"nested_{name}._alner.runtime.installed").SpacyComponent()
    doc = component(spacy.blank("en")("We saw Bank of Riga today ."))
    assert ([span.text for span in doc.spans["sc"]], [span.text for span in doc.ents]) == (
        ["Bank of Riga", "Riga"],
        ["Bank of Riga"],
    )


def test_a_wheel_gives_a_listed_name_its_id(imported):
    tagger = FeatureCRF()
    tagger.use_hints([Terms([("Riga", "Town", "Q1773"), ("Oslo", "Town")])])
    tagger.fit(Examples.of(nested_corpus(90)), np.random.default_rng(0))
    found = imported(tagger, "linked").load().predict(["We saw RIGA today .", "We saw Oslo today ."], True)
    assert [entity.concept for entities in found for entity in entities] == ["Q1773", None]
