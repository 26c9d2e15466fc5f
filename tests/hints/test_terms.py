import json

import openpyxl
import pytest

from alner import AlnerError, Corpus, Document, Provenance, Span
from alner.corpus.words import text_keys
from alner.hints import Terms, read_terms, write_terms
from tests.hints.samples import marked

PAIRS = [("Oslo", "City"), ("Smith, John", "Person"), ("São Paulo", "City")]


@pytest.mark.parametrize(
    ("term", "text", "found"),
    [
        ("wilson disease", "WILSON  Disease is rare", ["WILSON  Disease"]),
        ("Oslo", "Osloer and Oslo", ["Oslo"]),
        ("US", "Tell us of the US", ["US"]),
        ("ataxia-telangiectasia", "ataxia - telangiectasia", ["ataxia - telangiectasia"]),
        ("Crohn's", "Crohn’s is chronic", ["Crohn’s"]),
        ("cafe\u0301", "a café", ["café"]),
        (
            "non-Hodgkin lymphoma",
            "non‑Hodgkin lymphoma, non Hodgkin–lymphoma",
            ["non‑Hodgkin lymphoma", "non Hodgkin–lymphoma"],
        ),
        ("CD8-", "CD8 or CD8- cells", ["CD8-"]),
        ("Oslo", "pre-Oslo-time", ["Oslo"]),
        ("Iğdır İli", "IĞDIR İLİ ve ığdır ili", ["IĞDIR İLİ", "ığdır ili"]),
        ("a.b", "axb or (a+)", []),
        ("/rs[0-9]+/", "rs12 and mrs3", ["rs12"]),
        ([{"LOWER": "mount"}, {"IS_TITLE": True, "OP": "+"}], "at Mount Saint Helens today", ["Mount Saint Helens"]),
    ],
)
def test_what_a_term_matches(term, text, found):
    assert marked(Terms([(term, "X")]), text) == [(mention, "X") for mention in found]


def test_the_longer_match_holds_and_of_equal_names_the_first():
    terms = Terms([("York", "A"), ("New York", "B"), ("new york", "C")])
    assert marked(terms, "New York or York") == [("New York", "B"), ("York", "A")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'term,type\nOslo,City\n"Smith, John",Person\nSão Paulo,City\n'),
        (
            "a.csv",
            "\ufeffOur names;\r\n\r\nType ; TERM\r\nCity;Oslo\r\n;\r\nPerson;Smith, John\r\nCity; São Paulo \r\n",
        ),
        ("a.txt", "Oslo\tCity\nSmith, John\tPerson\n\nSão Paulo\tCity"),
        ("a.tsv", "id\tname\tlabel\n1\tOslo\tCity\n2\tSmith, John\tPerson\n3\tSão Paulo\tCity\n"),
        ("a.jsonl", "\n".join(json.dumps({"label": label, "name": term}) for term, label in PAIRS)),
        ("a.json", json.dumps(dict(PAIRS))),
        ("a.tsv", "City\tOslo\nPerson\tSmith, John\nCity\tSão Paulo"),
        ("a.txt", "Oslo\tCity\t4\nSmith, John\tPerson\t1\nSão Paulo\tCity\t1"),
        ("a.txt", "term\ttype\r\nOslo\tCity\r\nSmith, John\tPerson\r\nSão Paulo\tCity".encode("utf-16")),
        ("a.csv", "Nr;Class;Word\r\n1;City;Oslo\r\n2;Person;Smith, John\r\n3;City;São Paulo".encode("cp1252")),
    ],
)
def test_a_list_as_people_save_it(file, name, content):
    assert read_terms(file(content, name)).terms == PAIRS


def test_the_fence_around_a_list_from_markdown_is_no_term(file):
    assert read_terms(file("```text\nOslo\n```\n", "a.txt"), "City").terms == [("Oslo", "City")]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Names"], [], ["Term", "Type"], *PAIRS]:
        book.active.append(list(row))
    book.save(tmp_path / "a.xlsx")
    assert read_terms(tmp_path / "a.xlsx").terms == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "types"),
    [
        ("a.csv", "id,name\n1,Oslo\n2,Rome", ["Given", "Given"]),
        ("a.csv", "id,Name,country\n1,Oslo,Norway\n2,Rome,Italy", ["Given", "Given"]),
        ("a.csv", "City,Type\nOslo,A\nRome,B", ["A", "B"]),
        ("a.csv", "Oslo,Class\nRome,Class", ["Class", "Class"]),
        ("pasted", "Oslo\nRome\tB", ["Given", "B"]),
    ],
)
def test_other_columns_are_no_part_of_a_term(file, name, content, types):
    assert read_terms(file(content, name), "Given").terms == list(zip(["Oslo", "Rome"], types, strict=True))


def test_one_term_a_line_takes_the_only_type_or_the_one_given(file):
    path = file("Oslo\nSmith, John\n")
    assert marked(read_terms(path).for_types(["Name"]), "Smith, John") == [("Smith, John", "Name")]
    assert read_terms(path, "City").own_types == ("City",)
    with pytest.raises(AlnerError, match="have no type, and there are several: A, B"):
        read_terms(path).for_types(["A", "B"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Code,Common name,Synonyms\nc01,Oslo,"Kristiania, Tigerstaden"\nc02,Rome,'),
        ("a.csv", "name;id;aliases\nOslo;c01;Kristiania|Tigerstaden\nRome;c02;"),
        ("a.tsv", "c01\tOslo\nc01\tKristiania\nc01\tTigerstaden\nc02\tRome"),
        ("a.csv", "id,label\nc01,Oslo\nc01,Kristiania\nc01,Tigerstaden\nc02,Rome"),
        ("a.json", '[{"name":"Oslo","id":"c01","synonyms":["Kristiania","Tigerstaden"]},{"name":"Rome","id":"c02"}]'),
        (
            "a.obo",
            '[Term]\nid: c01\nname: Oslo\nsynonym: "Kristiania" EXACT []\nsynonym: "Tigerstaden" EXACT []\n'
            'synonym: "town" BROAD []\n\n[Term]\nid: c02\nname: Rome\n\n[Term]\nname: Troy\nis_obsolete: true',
        ),
    ],
)
def test_synonyms_share_their_names_id(file, name, content):
    terms = read_terms(file(content, name), "City")
    found = [(term, terms.concept_of(term, label)) for term, label in terms.terms]
    assert found == [("Oslo", "c01"), ("Kristiania", "c01"), ("Tigerstaden", "c01"), ("Rome", "c02")]


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_comma_before_a_firms_form_is_part_of_its_name(file, name):
    names = ["Otter, Inc.", "Vole, Inc.", "Marten Works, Ltd", "Heron, Inc."]
    assert read_terms(file("\n".join(names), name), "Firm").terms == [(each, "Firm") for each in names]


def test_columns_that_are_not_clear_are_told_by_the_types_or_by_options(file):
    path = file("City,River\nOslo,Rhine\nRome,Nile\nBonn,\n", "a.csv")
    by_type = {"Oslo": "City", "Rome": "City", "Bonn": "City", "Rhine": "River", "Nile": "River"}
    with pytest.raises(AlnerError, match=r"--term-column to one or more of 1 \(City\), 2 \(River\).*--column-per-type"):
        read_terms(path)
    assert dict(read_terms(path, column_per_type=True).terms) == by_type
    assert dict(read_terms(path, types=["City", "River"]).terms) == by_type
    assert read_terms(path, "X", term_column="river").terms == [("Rhine", "X"), ("Nile", "X")]
    assert (
        dict(
            read_terms(file(json.dumps({"City": ["Oslo", "Rome", "Bonn"], "River": ["Rhine", "Nile"]}), "a.json")).terms
        )
        == by_type
    )


def test_a_wide_table_with_gaps_is_never_read_as_whole_lines(file):
    path = file("Nr,Stoff,Gruppe,Dosis\n1,Aspirin,,5 mg\n2,Insulin,Hormon,\n3,Codein,Opiat,2 mg\n4,Jod,,\n", "a.csv")
    with pytest.raises(AlnerError, match="which column"):
        read_terms(path, "Drug")
    assert [term for term, _ in read_terms(path, "Drug", term_column="Stoff").terms] == [
        "Aspirin",
        "Insulin",
        "Codein",
        "Jod",
    ]


def test_every_sheet_with_terms_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["These are our names."])
    for title, rows in {"A": [["term", "type"], ["Oslo", "City"]], "Rivers": [["Rhine"], ["Nile"]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    terms = read_terms(path, types=["City", "River"])
    assert terms.terms == [("Oslo", "City"), ("Rhine", "River"), ("Nile", "River")]
    assert "the sheet `Sheet` has no header, and is not read" in terms.read_as
    assert read_terms(path, sheet="a").terms == [("Oslo", "City")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Oslo\n/(/\n", r"a.txt.*2.*is invalid"),
        ("a.csv", "term,type\nSmith, John,Person\n", r"a.csv.*2.*too many cells"),
        ("a.csv", "term,type\n", "has no terms"),
        ("a.csv", "City,Country,Size\nOslo,Norway,1\nRome,Italy,2", "which column"),
        ("a.txt", "Oslo\tRhine\nRome\tNile\nBonn\tPo\nLima\tAmazon", "which column"),
        ("a.txt", "x" * 501, "over 500 characters"),
        ("a.txt", "/(a{999}){999}/", "too large"),
        ("a.jsonl", '{"label": "X", "pattern": [{"POS": "NOUN"}]}', "POS needs a trained pipeline"),
        ("a.jsonl", '{"label": "X", "pattern": [{"LOWR": "a"}]}', "none of spaCy's patterns"),
        ("a.jsonl", '{"label": "X", "pattern": [{"OP": "{1,99999}"}]}', "counts beyond"),
        ("a.jsonl", '{"label": "X"}', "is no pattern"),
    ],
)
def test_a_bad_list_is_explained(file, name, content, message):
    with pytest.raises(AlnerError, match=message):
        read_terms(file(content, name))


def test_a_list_over_the_limit_is_refused(file, monkeypatch):
    monkeypatch.setattr("alner.hints.terms.MAX_TERMS", 2)
    with pytest.raises(AlnerError, match="over 2 terms"):
        read_terms(file("a\nb\nc\n"))


def test_a_type_is_matched_in_any_case_and_an_unknown_one_is_named():
    assert Terms({"Oslo": "city"}).for_types(["City"]).types == ("City",)
    with pytest.raises(AlnerError, match=r"'Cty' on 1 of its terms, and the types are: City\. Mend"):
        Terms({"Oslo": "City", "Rome": "Cty"}).for_types(["City"])


def test_peoples_mentions_are_written_as_a_list_that_reads_back(tmp_path):
    def labelled(text, label, **provenance):
        return Document.from_text("", text).relabelled([Span(0, len(text), label)], Provenance(**provenance))

    documents = [labelled(text, "X", source="person") for text in ("=1+1", "/a+/", "Oslo", "Oslo")]
    documents += [labelled("Oslo", "Y", source="person"), labelled("Rome", "X", source="model")]
    documents += [labelled("Bonn", "X", source="person", audit=True)]
    assert write_terms(Corpus(documents), tmp_path / "a.csv") == 3
    rows = tmp_path.joinpath("a.csv").read_text("utf-8-sig").splitlines()[1::2]
    assert [row.partition(",#")[0] for row in rows] == ["Oslo,X,2", "'=1+1,X,1"]
    assert read_terms(tmp_path / "a.csv").sources["oslo"] == text_keys(["Oslo"]).tolist()
    found = marked(read_terms(tmp_path / "a.csv"), "=1+1", "/a+/", "aaa in Rome or Bonn")
    assert found == [[("=1+1", "X")], [("/a+/", "X")], []]


@pytest.mark.parametrize("types", [(), ("A", "B")])
@pytest.mark.parametrize(
    "names",
    [
        ["France", "Suriname", "Peru", "Chile"],
        ["BMW", "TAG", "Rolex", "Omega"],
        ["Word", "Excel", "Access", "Paint"],
        ["EGFR", "TP53", "CD19", "IL10"],
    ],
)
def test_no_term_is_taken_for_a_header(file, names, types):
    path = file("\n".join(f"{name},A" for name in names), "a.csv")
    assert read_terms(path, types=types).terms == [(name, "A") for name in names]


@pytest.mark.parametrize("later", [["Rome\tX"], ["Rome\tX", "Aker\tRiver", "Bonn\tX"]])
def test_a_first_term_of_a_new_type_is_no_header(file, later):
    path = file("\n".join(["Oslo\tTown", *later]), "a.tsv")
    assert read_terms(path, types=["X"]).terms[0] == ("Oslo", "Town")


@pytest.mark.parametrize(
    "names",
    [
        ["Oslo", "Paris", "Boise, ID", "Rome", "Bergen"],
        ["1,2-dichloroethane", "1,3-butadiene", "2,4-dinitrophenol"],
        ["Smith, John", "Doe, Jane", "Miller, John", "Brown, Mary"],
    ],
)
def test_commas_in_plain_text_are_parts_of_names(file, names):
    assert read_terms(file("\n".join(names)), "A").terms == [(name, "A") for name in names]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "entity,value\nA,otter\nB,vole"),
        ("a.csv", "word,entity_group\notter,A\nvole,B"),
        ("a.csv", "Begriff;Typ\notter;A\nvole;B"),
        ("a.csv", "id,label,description,type\nQ1,otter,swims,A\nQ2,vole,digs,B"),
        ("a.csv", "As,Bs\notter,vole"),
        ("a.csv", "name,type,aliases\notter,A,N/A\nvole,B,[]"),
        ("a.json", '[["otter", "A"], ["vole", "B"]]'),
        ("a.jsonl", '{"canonical_name": "otter", "type": "A"}\n{"name": "vole", "type": "B", "aliases": [null]}'),
    ],
)
def test_the_known_types_tell_their_column(file, name, content):
    assert read_terms(file(content, name), types=["A", "B"]).terms == [("otter", "A"), ("vole", "B")]


def test_one_odd_row_is_named_and_unknown_fields_are_no_terms(file):
    with pytest.raises(AlnerError, match=r"line 3.*too many cells"):
        read_terms(file("otter,A\nvole,A\n/x{1,9}/,B", "a.csv"))
    with pytest.raises(AlnerError, match="--term-column"):
        read_terms(file('[{"animal": "otter", "kind": "A"}]', "a.json"))
    assert read_terms(file("a,b\nc,b", "a.csv"), "A", term_column="line").terms == [("a,b", "A"), ("c,b", "A")]
