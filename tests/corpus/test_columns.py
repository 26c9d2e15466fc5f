import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner import AlnerError, Corpus, Document, Span, read, write

CLEAN = "New\tB-LOC\nYork\tI-LOC\nsleeps\tO\n,\tO\nnot\tO\n\nUN\tB-ORG\nvotes\tO\n\n"
MEANT = [("New York sleeps , not", [("New York", "LOC")]), ("UN votes", [("UN", "ORG")])]


def content(corpus):
    return [(s.text, [(s.text[start:end], label) for start, end, label in s.spans]) for s in corpus]


VARIANTS = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no blank line at the end": CLEAN.rstrip(),
    "a lone tab as break": CLEAN.replace("\n\n", "\n\t\n"),
    "many blank lines": "\n\n" + CLEAN.replace("\n\n", "\n \n\n\n"),
    "spaces": CLEAN.replace("\t", "   "),
    "tabs and spaces mixed": CLEAN.replace("\t", " ", 1),
    "stray spaces": CLEAN.replace("\t", " \t ").replace("O\n", "O \t\n"),
    "semicolons": CLEAN.replace("\n\n", "\n\t\n").replace("\t", ";"),
    "commas, quoted": CLEAN.replace(",\t", '","\t').replace("\t", ","),
    "commas, typed": CLEAN.replace("\t", ","),
    "lower-case prefixes": CLEAN.replace("B-", "b-").replace("I-", "i-").replace("\tO", "\to"),
    "underscores": CLEAN.replace("-", "_"),
    "DOCSTART": "-DOCSTART- -X- O\n\n" + CLEAN,
    "comments": "# sent_id = 1\n# text = New York\n" + CLEAN,
    "header": "Token\tNER\n" + CLEAN,
    "title and header": "My corpus, draft 2\n\nWORD\tLabel\n" + CLEAN,
    "columns in another order": "tag;word\nB-LOC;New\nI-LOC;York\nO;sleeps\nO;,\nO;not\n\nB-ORG;UN\nO;votes",
    "sentence ids": 'Sentence #,Word,Tag\n1,New,B-LOC\n,York,I-LOC\n,sleeps,O\n1,",",O\n1,not,O\n2,UN,B-ORG\n2,votes,O',
    "sentence ids, empty rows": "Sent_ID; token; tag\n1; New; B-LOC\n;;\n1; York; I-LOC\n1; sleeps; O\n1; ,; O\n"
    "1; not; O\n\n2; UN; B-ORG\n2; votes; O\n",
    "prefixes at the end": CLEAN.replace("B-LOC", "LOC-B").replace("I-LOC", "LOC-I").replace("B-ORG", "ORG-B"),
    "other names": "word\tentity_type\n" + CLEAN,
    "files": "file;Sentence_No.;word;ner_label\n"
    + "".join(f"{'ab'[i > 4]};1;{row}\n" for i, row in enumerate(CLEAN.replace("\t", ";").split())),
    "entities beside parts of speech": "word\tpos\tmine\n" + CLEAN.replace("\t", "\tNN\t"),
    "tags first": "B-LOC New\nI-LOC York\nO sleeps\nO ,\nO not\n\nB-ORG UN\nO votes",
    "CoNLL-2003": "New N B-NP B-LOC\nYork N I-NP I-LOC\nsleeps V B-VP O\n, , O O\nnot R B-AP O\n\n"
    "UN N B-NP B-ORG\nvotes V B-VP O",
    "an empty level": "#\tweb\t[2010]\t\n1\tNew\tB-LOC\tO\n2\tYork\tI-LOC\tO\n3\tsleeps\tO\tO\n4\t,\tO\tO\n"
    "5\tnot\tO\tO\t\n\n#\tweb\n1\tUN\tB-ORG\tO\n2\tvotes\tO\tO\n",
    "IO without prefixes": CLEAN.replace("B-", "").replace("I-", ""),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_variants_read_as_the_clean_file(file, text, caplog):
    assert content(read(file(text))) == MEANT
    has_a_second_layer = text == VARIANTS["CoNLL-2003"]
    assert ["looks like tags" in message for message in caplog.messages] == [True] * has_a_second_layer


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize("token", ["#", "#tag", '"', '""', "NA", "null", "10\u00a0000", "\u200b", "a\u2028b", "_", "{"])
def test_odd_tokens_are_tokens(file, token, separator):
    corpus = read(file(f"{token}\tO\nin\tO\n{token}\tB-X\n\n{token}\tO\n".replace("\t", separator)))
    assert [sentence.words for sentence in corpus] == [[token, "in", token], [token]]
    assert content(corpus)[0][1] == [(token, "X")]


@pytest.mark.parametrize(
    ("scheme", "tags"),
    [
        ("IOB1", "I-X I-X B-X O I-Y"),
        ("IOB2", "B-X I-X B-X O B-Y"),
        ("BIOES", "B-X E-X S-X O S-Y"),
        ("BILOU", "B-X L-X U-X O U-Y"),
        ("BMES", "B-X E-X S-X O S-Y"),
    ],
)
def test_adjacent_entities_stay_apart(file, tmp_path, scheme, tags, caplog):
    text = "".join(f"{word}\t{tag}\n" for word, tag in zip("abcde", tags.split(), strict=True)) + "\n"
    corpus = read(file(text))
    assert content(corpus) == [("a b c d e", [("a b", "X"), ("c", "X"), ("e", "Y")])]
    write(corpus, tmp_path / "out.tsv", scheme=scheme)
    assert (tmp_path / "out.tsv").read_text() == text
    assert not caplog.records


LABELS = ["creative-work", "PER.NAM", "Multi-tissue_structure", "I", "B", "O", "Straße"]
WORDS = st.sampled_from(["a", "#", '"', '"q"', "é", "東京", ",", "1", "O"])
PIECES = st.tuples(st.lists(WORDS, min_size=1, max_size=4), st.none() | st.sampled_from(LABELS))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(PIECES, min_size=1, max_size=4), min_size=1, max_size=3))
@pytest.mark.parametrize("target", ["IOB1", "IOB2", "BIOES", "BILOU", "BMES", "jsonl"])
def test_round_trip(tmp_path_factory, target, sentences):
    documents = []
    for pieces in sentences:
        words, spans = [], []
        for piece, label in pieces:
            spans += [Span(len(words), len(words) + len(piece), label)] * (label is not None)
            words += piece
        documents.append(Document.from_words(str(len(documents)), [words], spans))
    path = tmp_path_factory.getbasetemp() / f"round-trip.{'jsonl' if target == 'jsonl' else 'tsv'}"
    write(Corpus(documents), path, scheme="IOB2" if target == "jsonl" else target)
    assert [(s.words, s.spans) for s in read(path)] == [(s.words, s.spans) for s in Corpus(documents)]


def test_a_stray_inner_tag_starts_a_span_with_one_counted_warning(file, caplog):
    corpus = read(file("a B-X\nb I-Y\nc O\nd I-X\ne I-X\n"))
    assert content(corpus)[0][1] == [("a", "X"), ("b", "Y"), ("d e", "X")]
    assert len(caplog.records) == 1
    assert "2 spans begin with an inner tag" in caplog.text


def test_a_title_without_a_header_is_passed_over_and_counted(file, caplog):
    assert content(read(file("My corpus, second draft\n\n" + CLEAN))) == MEANT
    assert "from line 1: 1 lines above the first token" in caplog.text


def test_a_span_that_lacks_its_last_tag(file, caplog):
    assert content(read(file("a S-X\nb B-X\nc I-X\nd O\n")))[0][1] == [("a", "X"), ("b c", "X")]
    assert "from line 3: 1 spans lack their last tag" in caplog.text


def test_sentences_that_cross_the_blocks_in_which_a_file_is_read(file, monkeypatch):
    for size in range(1, 30):
        monkeypatch.setattr("alner.corpus.files.text_file._BLOCK", size)
        corpus = read(file("Title of it\nword\ttag\n" + CLEAN * 2))
        assert (content(corpus), [sentence.line for sentence in corpus]) == (MEANT * 2, [3, 9, 12, 18])


def test_plain_tags(file, tmp_path):
    text = "the\tDT\nbig\tJJ\nold\tJJ\n(\t-LRB-\nit\tO\n\n"
    corpus = read(file(text))
    assert corpus.kind == "tags"
    assert content(corpus)[0][1] == [("the", "DT"), ("big", "JJ"), ("old", "JJ"), ("(", "-LRB-"), ("it", "O")]
    write(corpus, tmp_path / "pos.jsonl")
    write(read(tmp_path / "pos.jsonl"), tmp_path / "pos.tsv")
    assert (tmp_path / "pos.tsv").read_text() == text


def test_tags_without_a_type(file):
    assert content(read(file("a B\nb I\nc B\nd O\n")))[0][1] == [("a b", "ENTITY"), ("c", "ENTITY")]


def test_choosing_columns(file):
    path = file(VARIANTS["CoNLL-2003"])
    assert read(path, tag_column=2).types == [",", "N", "R", "V"]
    assert read(path, tag_column="3").types == ["AP", "NP", "VP"]
    with pytest.raises(AlnerError, match="both tokens and tags"):
        read(path, tag_column=1)
    with pytest.raises(AlnerError, match=r"no column 9. Choose one of: 1, 2, 3, 4"):
        read(path, tag_column=9)


def test_documents(file):
    corpus = read(file("-DOCSTART- O\n\na O\n\nb B-X\n\n-DOCSTART- O\n\nc O\n# newdoc id = last\nd O\n"))
    assert [(d.id, d.text, d.spans) for d in corpus.documents] == [
        ("1", "a b", (Span(2, 3, "X"),)),
        ("2", "c", ()),
        ("last", "d", ()),
    ]


def test_tokens_without_tags_are_unlabelled(file, tmp_path):
    assert not any(sentence.has_labels for sentence in read(file("Some\nwords\n\nMore\n")))
    partly = "a\tB-X\nb\t_\nc\t_\nd\tO\n\n"
    assert read(file(partly))[0].unlabelled == ((2, 5),)
    write(read(file(partly)), tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == partly


def test_what_io_cannot_hold_is_counted(file, tmp_path, caplog):
    write(read(file("a B-X\nb B-X\nc B-Y\n")), tmp_path / "out.tsv", scheme="IO")
    assert (tmp_path / "out.tsv").read_text() == "a\tI-X\nb\tI-X\nc\tI-Y\n\n"
    assert "1 spans merge with the one before" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"data.txt: the file is empty"),
        ("\n \n", r"there are no sentences"),
        ("-DOCSTART- O\n", r"has no tokens"),
        (CLEAN + "alone\n", r"line 10: this row has 1 of the file's 2 columns separated by tabs"),
        (CLEAN + "a\tb\tO\n", r"line 10: this row has 3"),
        (CLEAN + "\tB-LOC\n", r"line 10: this row has 1"),
        ("alone\n" + CLEAN, r"line 1: this row has 1"),
        (CLEAN + "a\tQ-LOC\n", r"line 10: the tag 'Q-LOC' is unknown"),
        (CLEAN + "a\tLOC\n", r"line 10: the tag 'LOC' is unknown"),
        (CLEAN + "a\tB-\n", r"line 10: the tag 'B-' is unknown"),
        (CLEAN.replace("\tO", "\tREST"), r"line 3: the tag 'REST' is unknown.*--outside"),
        (CLEAN + "a\t0\n", r"line 10: the tag '0' is unknown"),
        ((CLEAN + "éèà\tO\n").encode() + b"caf\xe9\tO\n", r"line 11: this is not utf-8 text.*encoding"),
        (CLEAN.encode("utf-16-le"), r"line 1: this is not utf-8 text"),
        ("a\tO\n" * 10_001, r"line 1: a sentence has over 10,000 tokens"),
        ("".join(f"a\tB-{n}\n\n" for n in range(600)), r"line 1001: there are over 500 types"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_files(file, text, message):
    with pytest.raises(AlnerError, match=message):
        read(file(text))


def test_a_named_scheme_is_enforced(file):
    with pytest.raises(AlnerError, match="line 1: the tag 'S-X' is unknown in IOB2"):
        read(file("a S-X\n"), scheme="bio")


def test_a_named_encoding(file):
    assert read(file("café\tO\n".encode("utf-16")), encoding="utf-16")[0].text == "café"


@pytest.mark.parametrize(
    ("name", "sentences", "spans"),
    [
        ("ncbi_disease/train.tsv", 5424, 5134),
        ("linnaeus/dev.tsv", 4078, 711),
        ("bionlp13cg/dev.tsv", 1003, 3616),
        ("wnut17/train.conll", 3394, 1975),
        ("wikigold/wikigold.conll.txt", 1696, 3558),
        ("ewt/dev.iob2", 2001, 966),
        ("germeval2014/test.tsv", 5100, 6693),
        ("weibo/dev.txt", 270, 389),
    ],
)
def test_public_corpora_need_no_option(shared, name, sentences, spans):
    corpus = read(shared / "corpora" / name)
    assert (len(corpus), sum(len(sentence.spans) for sentence in corpus)) == (sentences, spans)
