"""Nested spans, gaps, attributes, links and relations in files."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alner import Corpus, Document, Span, evaluate, read, write
from alner.corpus import Provenance, Relation
from tests.nested import nested_corpus

WORDS = ["Acme", "hired", "Tom", "Reed", "in", "Köln", "😀", "today"]
TEXT = " ".join(WORDS)
PLAIN = Document.from_words("d", [WORDS])
NAMES = st.sampled_from(["Org", "Negated", "status"])
VALUES = st.sampled_from([True, "past", "very likely", "größer"])
FIELDS = {"attributes": st.dictionaries(NAMES, VALUES, min_size=1), "note": st.just("check this")}
FIELDS["concept"] = st.sampled_from(["Wikidata:Q1", "D001", "MESH:D1|MESH:D2"])
HOLDS = {
    "out.jsonl": (None, "attributes concept note gaps"),
    "out.alner": (None, "attributes concept note gaps"),
    "prodigy.jsonl": ("prodigy", "attributes concept note gaps"),
    "brat": ("brat", "attributes concept note gaps"),
    "tasks.json": ("label_studio", "attributes concept note"),
    "uima": ("uima", "attributes concept note"),
    "doccano.jsonl": ("doccano", ""),
}


@st.composite
def documents(draw):
    """Spans may nest, cross and share their edges."""
    places = st.tuples(st.integers(0, 7), st.integers(1, 4), st.sampled_from(["Org", "Per"]))
    details = {}
    for first, length, label in draw(st.lists(places, min_size=1, max_size=5)):
        tokens = PLAIN.tokens[first : first + length].tolist()
        fields = draw(st.fixed_dictionaries({}, optional=FIELDS))
        if len(tokens) > 2 and draw(st.booleans()):
            fields["gaps"] = [[tokens[0][1] - tokens[0][0], tokens[2][0] - tokens[0][0]]]
        details[Span(tokens[0][0], tokens[-1][1], label)] = fields
    ends = st.sampled_from(sorted(details))
    relations = draw(st.lists(st.builds(Relation, ends, ends, st.sampled_from(["employs", "part of"])), max_size=3))
    fields = {span: own for span, own in details.items() if own}
    return replace(PLAIN, spans=tuple(sorted(details)), details=fields, relations=tuple(relations))


def content(document, kept="attributes concept note gaps"):
    details = {span: {k: v for k, v in own.items() if k in kept} for span, own in document.details.items()}
    return document.spans, {span: own for span, own in details.items() if own}, document.relations


@pytest.mark.parametrize("name", HOLDS)
@settings(max_examples=25, derandomize=True, deadline=None)
@given(document=documents())
def test_a_format_gives_back_all_that_it_holds_and_names_the_rest(tmp_path_factory, name, document):
    format, kept = HOLDS[name]
    path = tmp_path_factory.mktemp("round") / name
    warnings = write(Corpus([document]), path, format=format)
    (back,) = read(path, language="en").documents
    assert content(back) == content(document, kept)
    lost = {key for own in document.details.values() for key in own if key not in kept}
    assert {key for key in ("attributes", "concept", "note", "gaps") if f"their {key}" in str(warnings)} == lost


def test_a_relation_is_void_without_its_span_and_stays_with_a_sentence_that_has_both():
    spans = Span(4, 8, "Org"), Span(15, 18, "Per")
    document = replace(Document.from_text("d", "Hi. Acme hired Tom.", spans, "en"), relations=(Relation(*spans, "r"),))
    assert document.sentences[1].alone().relations == (Relation(Span(0, 4, "Org"), Span(11, 14, "Per"), "r"),)
    assert replace(document, spans=spans[:1]).relations == document.without_labels().relations == ()


def test_a_users_own_field_of_relations_stays_theirs(file):
    (document,) = read(file('{"text": "Ann", "spans": [], "relations": ["aunt"]}', "a.jsonl")).documents
    assert document.meta == {"relations": ["aunt"]}


def test_pubtator_and_bioc_relate_the_first_mentions_of_concepts(file):
    pubtator = "1|t|Tar and gout.\n1|a|Gout.\n1\t0\t3\tTar\tC\tD1\n"
    pubtator += "1\t8\t12\tgout\tD\tD2\n1\t14\t18\tGout\tD\tD2\n1\tCID\tD1\tD2\n"
    marks = [("Tar", 0, "C", "D1"), ("gout", 8, "D", "D2")]
    annotations = [
        {"id": at, "text": text, "infons": {"type": label, "identifier": concept, "sure": "yes"}}
        | {"locations": [{"offset": at, "length": len(text)}]}
        for text, at, label, concept in marks
    ]
    relations = [{"infons": {"type": "CID", "entity1": "D1", "entity2": "D2"}}]
    relations += [{"infons": {"type": "near"}, "nodes": [{"refid": 8}, {"refid": 0}]}]
    passage = {"offset": 0, "text": "Tar and gout.", "annotations": annotations}
    bioc = json.dumps({"id": "1", "passages": [passage], "relations": relations})
    tar, gout = Span(0, 3, "C"), Span(8, 12, "D")
    assert read(file(pubtator, "a.pubtator")).documents[0].relations == ((tar, gout, "CID"),)
    (document,) = read(file(bioc, "a.json")).documents
    assert document.relations == ((tar, gout, "CID"), (gout, tar, "near"))
    assert document.details[tar] == {"concept": "D1", "attributes": {"sure": "yes"}}


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
def test_a_column_file_has_a_column_for_each_level(tmp_path, scheme):
    corpus = nested_corpus(30)
    assert not any("overlap" in each for each in write(corpus, tmp_path / "n.tsv", scheme=scheme))
    assert (tmp_path / "n.tsv").read_text().split("\n")[1].count("\t") == 2
    assert evaluate(corpus, read(tmp_path / "n.tsv")).f1 == 1
    assert evaluate(corpus, read(tmp_path / "n.tsv", tag_column=2), outermost=True).f1 == 1
    assert evaluate(corpus, read(tmp_path / "n.tsv", rules=2)).recall < 0.7


@pytest.mark.parametrize("further", ["B-PER O O O", "B-NEG O O O", "B-NC B-VC B-NC I-NC", "B-LOC O B-LOC O"])
def test_another_persons_column_an_attribute_or_chunks_are_no_level(file, further, caplog):
    columns = "Oslo is the best", "B-LOC O O O", further
    rows = "".join("\t".join(row) + "\n" for row in zip(*map(str.split, columns), strict=True))
    assert len(read(file(f"{rows}\n" * 2))[-1].spans) in (1, further.count("B-LOC"))
    assert "looks like tags" in caplog.text


@pytest.mark.parametrize("other", [Span(0, 10, "Per"), Span(5, 14, "Org")])
def test_alner_reads_back_its_own_levels_however_they_look(tmp_path, other):
    write(Corpus([replace(PLAIN, spans=(Span(0, 10, "Org"), other))]), tmp_path / "a.tsv")
    assert read(tmp_path / "a.tsv").documents[0].spans == (Span(0, 10, "Org"), other)


def test_a_discontinuous_span_does_not_vanish_in_one_with_the_same_edges(file):
    file("left and right arm", "a.txt")
    path = file("T1\tA 0 4;15 18\tleft arm\nT2\tA 0 18\tleft and right arm\nR1\tin Arg2:T2 Arg1:T1\n", "a.ann")
    (document,) = read(path).documents
    assert document.spans == ((0, 4, "A"), (0, 18, "A"), (15, 18, "A"))
    assert document.relations == (((0, 4, "A"), (0, 18, "A"), "in"),)


def test_a_relation_goes_by_the_spans_ids_if_they_have_some(file):
    spans = [{"id": place + 1, "start": 2 * place, "end": 2 * place + 1, "label": "X"} for place in range(3)]
    record = {"text": "a b c", "spans": spans, "relations": [{"head": 1, "tail": 2, "label": "r", "score": 1}]}
    assert read(file(json.dumps(record), "a.jsonl")).documents[0].relations == (((0, 1, "X"), (2, 3, "X"), "r"),)


def test_a_column_file_gives_back_which_tokens_a_machine_labelled(tmp_path):
    document = replace(PLAIN, spans=(Span(0, 4, "Org"),), provenance=Provenance("person", self_tagged=[(0, 10)]))
    write(Corpus([document]), tmp_path / "a.tsv")
    assert read(tmp_path / "a.tsv").documents[0].provenance.self_tagged == ((0, 10),)


@pytest.mark.parametrize(("path", "spans"), [("genia/dev.iob2", 4337), ("germeval2014/dev.tsv", 2886)])
def test_public_nested_corpora_are_read_whole(shared, path, spans):
    assert sum(len(each.spans) for each in read(shared / "corpora" / path).documents) == spans
