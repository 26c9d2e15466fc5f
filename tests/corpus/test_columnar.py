import gc

import numpy as np
import pytest

from alner import AlnerError, Corpus, Document, read, write
from alner.corpus import columnar, split
from alner.corpus.demo import demo_corpus


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    sentences = list(demo_corpus(90))
    texts = [" ".join(sentence.text for sentence in sentences[first : first + 3]) for first in range(0, 60, 3)]
    documents = [*Corpus.from_texts([*texts, ""]).documents, *(s.alone() for s in sentences[60:])]
    write(Corpus(documents, language="de"), path := tmp_path_factory.mktemp("pool") / "pool.jsonl")
    return path


@pytest.fixture(params=["spilled", "converted"])
def mapped(request, source, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(columnar, "_BATCH", 70)
        if request.param == "converted":
            write(read(source), source := tmp_path / "pool.alner")
        patch.setattr(columnar, "MAX_IN_MEMORY", 100)
        return read(source)


def facts(corpus):
    sentences = [(s.id, s.text, s.spans, s.unlabelled, s.words) for s in corpus]
    return sentences, list(corpus.words), corpus.types, corpus.fingerprint(), [d.id for d in corpus.whole_documents()]


@pytest.mark.parametrize(
    "change",
    [
        lambda corpus: corpus,
        lambda corpus: corpus.take([70, 4, 3, 5, 9]).take([0, 3, 1]),
        lambda corpus: split(corpus)[1].without_types(["Date"]),
        lambda corpus: corpus.without_labels(),
        lambda corpus: corpus.take([7, 0, 6]).with_spans([[(0, 1, "X")], [], [(1, 2, "Y")]]),
    ],
)
def test_a_mapped_corpus_equals_one_in_memory(mapped, source, change):
    assert facts(change(mapped)) == facts(change(read(source)))


def test_selecting_and_looking_up_load_no_document(mapped, monkeypatch):
    wanted = mapped[40].id
    monkeypatch.setattr(columnar.Columnar, "_load", None)
    rest, _ = split(mapped)
    assert not mapped.words.source.flags.writeable
    assert (mapped.without_labels().row_of(wanted), mapped.row_of("nothing")) == (40, None)
    assert (len(rest.fingerprint()), rest.words.take(np.array([0])).size > 0, "Place" in rest.types) == (64, True, True)


def test_documents_that_nothing_holds_are_let_go(tmp_path):
    def alive():
        gc.collect()
        return sum(type(each) is Document and each.id.startswith("mine") for each in gc.get_objects())

    write(Corpus(Document.from_words(f"mine {n}", [["a"]]) for n in range(300)), tmp_path / "pool.alner")
    corpus = read(tmp_path / "pool.alner")
    first = corpus[0]
    assert sum(map(len, corpus)) == 300
    assert corpus[0] is first
    assert alive() < 100


def test_a_pool_keeps_its_language_and_checks_its_version(tmp_path, monkeypatch):
    write(Corpus.from_texts(["Guten Tag."], "de"), tmp_path / "pool.alner")
    assert read(tmp_path / "pool.alner").language == "de"
    monkeypatch.setattr(columnar, "VERSION", 0)
    with pytest.raises(AlnerError, match="Upgrade"):
        read(tmp_path / "pool.alner")
