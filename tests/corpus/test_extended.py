import pytest

from alner.corpus import Corpus, Document, Span, read, write
from alner.corpus.columnar import Columnar
from alner.errors import AlnerError


def corpus_named(name, size=3):
    texts = (f"{name} saw Oslo {number}. It rained." for number in range(size))
    return Corpus(Document.from_text(f"{name}{n}", text, [Span(0, len(name), name)]) for n, text in enumerate(texts))


def test_an_extended_corpus_is_like_one_of_all_the_documents():
    first, more = corpus_named("Ann"), corpus_named("Bo")
    both, expected = first.extended(Corpus([])).extended(more), Corpus([*first.documents, *more.documents])
    assert list(both.documents) == list(expected.documents)
    assert [both[row].id for row in range(len(both))] == [sentence.id for sentence in expected]
    assert list(both.words) == list(expected.words)
    assert (both.types, both.fingerprint()) == (["Ann", "Bo"], expected.fingerprint())
    assert (both.row_of(first[2].id), both.row_of(more[1].id)) == (2, 7)


def test_parts_extend_parts_of_the_same_corpus_or_another():
    first, more = corpus_named("Ann"), corpus_named("Bo")
    both = first.take([4, 0]).extended(more.take([3])).extended(first.take([1]))
    expected = [first[4], first[0], more[3], first[1]]
    assert list(both) == expected
    assert list(both.words) == [sentence.words for sentence in expected]
    assert [document.id for document in both.whole_documents()] == [first[4].id, "Ann0", more[3].id]


def test_extending_a_memory_mapped_pool_loads_no_document(tmp_path, monkeypatch):
    write(corpus_named("Ann"), tmp_path / "a.alner")
    pool, more = read(tmp_path / "a.alner"), corpus_named("Bo")
    monkeypatch.setattr(Columnar, "_load", None)
    both = pool.extended(more)
    assert (both.words[0], both.words[6][0]) == (["Ann", "saw", "Oslo", "0", "."], "Bo")
    assert (both.types, both.row_of(more[0].id), both.has_unique_ids) == (["Ann", "Bo"], 6, True)


def test_many_extensions_do_not_nest():
    corpus = corpus_named("Ann", 1)
    for number in range(400):
        corpus = corpus.extended(Corpus([Document.from_words(str(number), [["word"]])]))
    assert len(corpus._store.links) == 401
    assert (corpus[0].document.id, corpus[401].document.id, corpus.words[401]) == ("Ann0", "399", ["word"])


def test_entities_are_not_extended_by_tags():
    with pytest.raises(AlnerError, match="`more` holds tags"):
        corpus_named("Ann").extended(Corpus([], "tags"))
