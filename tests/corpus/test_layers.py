import pytest

from alner import AlnerError, read
from alner.corpus import join

TREES = """\
# newdoc id = d
# sent_id = first
1\tOslo\tOslo\tPROPN\t_\t_\t3\tnsubj\t_\t_
2-3\tisn't\t_\t_\t_\t_\t_\t_\t_\t_
2\tis\tbe\tAUX\t_\t_\t3\tcop\t_\t_
3\tn't\tnot\tPART\t_\t_\t0\troot\t_\t_
3.1\tcold\t_\tADJ\t_\t_\t_\t_\t3:dep\t_

# sent_id = second
1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_
2\t10 000\t_\tNUM\t_\t_\t1\tnummod:gov\t_\t_
"""
NAMES = "# sent_id = second\n#\tO\n10 000\tO\n\n# sent_id = first\nOslo\tB-LOC\nis\tO\nn't\tO\n"


def tags(corpus):
    return [[span.label for span in sentence.spans] for sentence in corpus]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (None, [["PROPN", "AUX", "PART"], ["SYM", "NUM"]]),
        ("HEAD", [["+2", "+1", "root"], ["root", "-1"]]),
        (8, [["nsubj", "cop", "root"], ["root", "nummod:gov"]]),
        ("xpos", [[], []]),
    ],
)
@pytest.mark.parametrize(
    "content", [TREES, "\ufeff\n" + TREES.replace("\n\n", "\n\t\t\n\n").replace("\n", " \r\n").strip()]
)
def test_conllu(file, content, column, expected):
    corpus = read(file(content, "trees.CoNLLU"), tag_column=column)
    assert [(s.name, s.words) for s in corpus] == [("first", ["Oslo", "is", "n't"]), ("second", ["#", "10 000"])]
    assert (tags(corpus), corpus.kind, len(corpus.documents)) == (expected, "tags", 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\tcop\t_\t_", "\tcop", "line 5: this row has 8 of"),
        ("\t3\tcop", "\t9\tcop", "line 5: the head is '9'"),
        ("\n\n# sent_id = second", "", "line 8: word 4 of this sentence has another number"),
    ],
)
def test_faults_in_conllu(file, old, new, message):
    with pytest.raises(AlnerError, match=message):
        read(file(TREES.replace(old, new), "trees.conllu"), tag_column="head")


def test_layers_are_joined_by_id_whatever_their_order(file):
    joined = join(read(file(NAMES)), read(file(TREES, "trees.conllu")))
    assert (tags(joined), joined.kind) == ([["SYM", "NUM"], ["PROPN", "AUX", "PART"]], "tags")


def test_without_ids_by_order_and_whatever_the_white_space(file):
    corpus = read(file('{"text": "New  York, NY"}', "text.jsonl"))
    (sentence,) = join(corpus, read(file("New B-LOC\nYork I-LOC\n, _\nNY B-LOC\n")))
    assert [sentence.text[start:end] for start, end, *_ in (*sentence.spans, *sentence.unlabelled)] == [
        "New  York",
        "NY",
        ",",
    ]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (NAMES.replace("is\t", "was\t"), "Token 2 of sentence first differs"),
        (NAMES + "!\tO\n", "Token 4 of sentence first"),
        (NAMES.replace("first", "third"), "lacks 1 sentences, such as third"),
        ("Oslo\tB-LOC\n", "has 1 sentences, and the layer 2"),
    ],
)
def test_layers_that_do_not_fit(file, names, message):
    with pytest.raises(AlnerError, match=message):
        join(read(file(names)), read(file(TREES, "trees.conllu")))


def test_the_english_web_treebank(shared):
    names = read(shared / "corpora/ewt/dev.iob2")
    heads = join(names, read(shared / "corpora/ewt/dev.conllu", tag_column="head"))
    assert [row.count("root") for row in tags(heads)] == [1] * 2001
