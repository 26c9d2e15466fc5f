"""The language is found from the text, and whatever learns from that text takes it."""

import numpy as np
import pytest

from alner import ActiveLearner, AlnerError, Answer, Corpus, load_model, read, write
from alner.corpus import Document
from alner.corpus.language import language_of
from alner.policy.encoders import candidates_for
from alner.settings import compose, run
from alner.taggers import Bagging, Examples, FeatureCRF, FrozenTransformerCRF, Heterogeneous, TransformerCRF

GERMAN = "Die Gruppe traf sich am 3. Oktober z. B. mit Prof. Berg in Kiel. Danach fuhren alle nach Hause."
RUSSIAN = "Вчера мы долго гуляли по старому городу. Потом начался сильный дождь, и все вернулись домой."
CORPORA = {
    "bionlp13cg/dev.tsv": "en",
    "ewt/dev.iob2": "en",
    "genia/dev.iob2": "en",
    "germeval2014/dev.tsv": "de",
    "linnaeus/dev.tsv": "en",
    "meddocan/dev": "es",
    "ncbi_disease/dev.tsv": "en",
    "weibo/dev.txt": "zh",
    "wikigold/wikigold.conll.txt": "en",
    "wnut17/dev.conll": "en",
}


@pytest.mark.parametrize("name", CORPORA)
def test_twenty_sentences_tell_a_corpuss_language(shared, name):
    corpus, rng = read(shared / "corpora" / name), np.random.default_rng(0)
    samples = (corpus.take(rng.choice(len(corpus), 20, replace=False)) for _ in range(20))
    assert {corpus.language, *(language_of(each.text for each in sample) for sample in samples)} == {CORPORA[name]}


def test_german_is_split_as_german_unless_another_language_is_given(file):
    path = file(GERMAN)
    for corpus in (read(path), read(path, language="AUTO"), Corpus.from_texts(iter([GERMAN]))):
        assert (corpus.language, len(corpus)) == ("de", 2)
    assert len(Document.from_text("1", GERMAN).sentences) == 2
    assert len(read(path, language="en")) > 2


@pytest.mark.parametrize("text", ["Oslo", "BRCA1 p53 NF-kB IL-2", "a b c d", "12 34", "https://example.org/straße"])
def test_text_that_tells_nothing_is_english(text):
    assert (language_of([text]), Corpus.from_texts([text]).language) == (None, "en")


def test_an_english_title_does_not_decide(file):
    assert read(file("A short report on the weather in the old town.\n\n" + f"{RUSSIAN}\n" * 20)).language == "ru"


def test_a_stored_pool_keeps_its_language(tmp_path):
    write(Corpus.from_texts([GERMAN], "en"), tmp_path / "pool.alner")
    assert read(tmp_path / "pool.alner").language == "en"


def test_a_tagger_without_a_language_takes_the_pools_and_its_encoder():
    multilingual = candidates_for("ru")[0].name
    assert ActiveLearner([RUSSIAN]).tagger.encoder.name == multilingual
    committee = Heterogeneous(FrozenTransformerCRF(), ["transformer_crf", "feature_crf"])
    ActiveLearner([RUSSIAN], tagger=committee)
    assert {tagger.language for tagger in (committee.tagger, *committee.taggers)} == {"ru"}
    assert committee.tagger.encoder.name == committee.taggers[0].encoder.name == multilingual
    named = TransformerCRF(encoder="some/encoder")
    named.use_language("ru")
    assert named.encoder.name == "some/encoder"
    assert ActiveLearner([RUSSIAN], tagger=FeatureCRF("en")).tagger.language == "en"
    with pytest.raises(AlnerError, match="The pool's language is ru, and the tagger's de"):
        ActiveLearner(Corpus.from_texts([RUSSIAN]), tagger=FeatureCRF("de"))


def test_a_tagger_that_is_fitted_by_hand_finds_the_language_and_keeps_it(tmp_path):
    tagger = FeatureCRF()
    tagger.fit(Examples.of(Corpus.from_texts([GERMAN]).with_spans([[(0, 3, "X")], []])), np.random.default_rng(0))
    tagger.save(tmp_path)
    assert ActiveLearner(Corpus.from_texts([GERMAN], "en"), tagger=load_model(tmp_path)).tagger.language == "de"


def test_a_state_from_before_languages_were_found_keeps_its_sentences():
    old = ActiveLearner(Corpus.from_texts([GERMAN], "en"), ["X"], tagger=Bagging(FeatureCRF()))
    old.teach(Answer(query.id, [(0, 1, "X")]) for query in old.propose(3))
    old.fit()
    state = old.engine.state()
    del state.values["language"]
    for _ in range(2):  # as it was saved then, and once it has been saved again
        learner = ActiveLearner([GERMAN], ["X"], tagger=Bagging(FeatureCRF()))
        learner.engine.restore(state)
        assert [(s.id, s.spans) for s in learner.labelled()] == [(s.id, s.spans) for s in old.labelled()]
        assert (learner.tagger.language, learner.rank(5)) == ("en", old.rank(5))
        state = learner.engine.state()


def test_a_run_records_the_language_that_it_found(tmp_path, capsys):
    texts = Corpus.from_texts(f"{RUSSIAN} Это был день номер {day}." for day in range(30))
    write(texts.with_spans([[(0, 3, "X")]] * len(texts)), tmp_path / "train.jsonl")
    given = [
        f"data.train={tmp_path / 'train.jsonl'}",
        "model=feature_crf",
        "loop.budget=10",
        f"output_dir={tmp_path}/run",
    ]
    assert run(compose(given)).learner.tagger.language == "ru"
    assert (tmp_path / "run" / "config.yaml").read_text().count("language: ru") == 2
    assert "in the language ru" in " ".join(capsys.readouterr().out.split())
