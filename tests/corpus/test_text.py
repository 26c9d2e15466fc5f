import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner import AlnerError, Corpus, Document, Span
from alner.corpus import Splitting, Tagset, Words, split
from alner.corpus.segmentation import segment


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Some birds, e.g. Arctic terns, migrate.", "Others stay."]),
        ("de", ["Patientin mit Z.n. Operation am Knie.", "Sie geht wieder."]),
        ("en", ["This line is\nwrapped, and this\r\none too.", "The end."]),
        ("zh-CN", ["我住在北京。", "你呢？"]),
        ("hi", ["मैं दिल्ली में हूँ।", "वह आया।"]),
    ],
)
def test_sentences(language, sentences):
    assert [s.text for s in Corpus.from_texts([" ".join(sentences)], language)] == sentences


def test_a_blank_line_ends_a_sentence():
    assert [s.text for s in Corpus.from_texts(["A heading\r\n\r\nand a body"])] == ["A heading", "and a body"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("दिल्ली में", ["दिल्ली", "में"]),
        ("在Oslo住", ["在", "Oslo", "住"]),
        ("IL-2 (3.5%)", ["IL", "-", "2", "(", "3.5", "%", ")"]),
        ("cafe\u0301 👍🏽", ["cafe\u0301", "👍🏽"]),
        ("مرحبا بكم", ["مرحبا", "بكم"]),
    ],
)
def test_tokens(text, words):
    assert Corpus.from_texts([text])[0].words == words


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(st.characters(max_codepoint=127), max_size=30))
def test_ascii_text_has_the_same_tokens_as_any_other(text):
    assert segment(text, "en")[0].tolist() == segment(text + " é", "en")[0][:-1].tolist()


def test_a_long_list_without_full_stops_breaks_at_its_lines():
    assert {len(sentence) for sentence in Corpus.from_texts(["no full stop\n" * 200])} == {3}
    with pytest.raises(AlnerError, match="In text 2, a sentence has over 10,000 tokens"):
        Corpus.from_texts(["Fine.", "word " * 10_001], splitting=Splitting(rules=1))


def test_a_language_must_be_a_code():
    with pytest.raises(AlnerError, match="no language code"):
        Corpus.from_texts(["Hallo"], "German")


def test_keys_follow_content_and_tokens_not_rows():
    first, second = Words.of([["a", "b"], ["ab"], ["a b"]]), Words.of([["c"], ["a", "b"]])
    assert first.keys[0] == second.keys[1]
    assert len(set(first.keys)) == 3
    assert list(first.take(np.array([2, 0]))) == [["a b"], ["a", "b"]]


def numbered(documents, sentences):
    return Corpus(Document.from_words(str(d), [[f"{d}.{s}"] for s in range(sentences)]) for d in range(documents))


def test_a_split_depends_on_its_seed_alone():
    texts = [[s.text for s in split(numbered(100, 1), seed=seed)[1]] for seed in (0, 0, 1)]
    assert texts[0] == texts[1] != texts[2]
    assert len(texts[0]) == 20


@pytest.mark.parametrize(("documents", "shared"), [(30, False), (3, True)])
def test_documents_stay_whole_where_there_are_enough(documents, shared):
    rest, held = split(numbered(documents, 10))
    assert bool(set(rest.documents) & set(held.documents)) == shared
    assert (len(rest), len(held)) == (8 * documents, 2 * documents)


def test_duplicates_stay_on_one_side():
    rest, held = split(Corpus.from_texts([f"word{i % 10}" for i in range(100)]))
    assert not {s.text for s in rest} & {s.text for s in held}


def test_a_split_by_a_field():
    corpus = numbered(50, 1)
    for number, document in enumerate(corpus.documents):
        document.meta["ward"] = number % 5
    assert len({d.meta["ward"] for d in split(corpus, group_by="ward")[1].documents}) == 1
    with pytest.raises(AlnerError, match="no such field"):
        split(corpus, group_by="town")


def test_labels_become_allowed_tags():
    tagset = Tagset(("New", "Old"), "IOB2")
    allowed = tagset.allowed([Span(0, 2, "Old")], np.array([True, True, True, False]), known={"Old"})
    assert [[name for name, ok in zip(tagset.names, row, strict=True) if ok] for row in allowed] == [
        ["B-Old"],
        ["I-Old"],
        ["O", "B-New", "I-New"],
        tagset.names,
    ]


@pytest.mark.parametrize(
    ("scheme", "legal"),
    [
        ("IOB2", "OO OB O. BO BB BI B. IO IB II I. .O .B"),
        ("BIOES", "OO OB OS O. BI BE II IE EO EB ES E. SO SB SS S. .O .B .S"),
    ],
)
def test_legal_transitions(scheme, legal):
    tagset = Tagset(("X",), scheme)
    roles = [*(name[0] for name in tagset.names), "."]
    assert {roles[i] + roles[j] for i, j in np.argwhere(tagset.legal)} - {".."} == set(legal.split())
    two = Tagset(("X", "Y"), scheme)
    assert not two.legal[two.names.index("B-X"), two.names.index("I-Y")]
