"""Markup, other tools' exports and odd column files."""

import json
import zipfile

import docx
import openpyxl
import pytest

from alner import AlnerError, Corpus, Document, Span, evaluate, read, write
from alner.corpus import Splitting
from alner.corpus.files import sheets
from alner.corpus.files.markup import pdf as pdf_reader
from alner.corpus.files.markup import shown
from tests.corpus.documents import pdf
from tests.corpus.test_records import marked

PARAGRAPHS = ["A heading", "Fish & chips cost two\npounds.", "The end"]


def sentences(corpus):
    return [" ".join(sentence.text.split()) for sentence in corpus]


def test_the_visible_text_is_read_with_paragraphs_as_breaks(file, tmp_path):
    file("<html><head><title>T</title></head><h1>A heading</h1><script>x</script><!-- c --><p>Fish &amp; <b>chips</b>\n"
         " cost two<br>pounds.<p hidden>No</p><table><td>The end</table>", "a.html")  # fmt: skip
    document = docx.Document()
    for paragraph in PARAGRAPHS[:2]:
        document.add_paragraph(paragraph)
    document.add_table(1, 1).cell(0, 0).text = PARAGRAPHS[2]
    document.save(tmp_path / "b.docx")
    lines = zip((700, -30, -14, -30), "\n".join(PARAGRAPHS).splitlines(), strict=True)
    file(pdf(f"BT /F 12 Tf {' '.join(f'0 {drop} Td ({line}) Tj' for drop, line in lines)} ET"), "c.pdf")
    assert sentences(read(tmp_path)) == [" ".join(paragraph.split()) for paragraph in PARAGRAPHS] * 3


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.pdf", pdf("0 0 9 9 re f"), "a scanned PDF"),
        ("a.xml", "<TEI><p>Text.</p></TEI>", "XML other than"),
        ("a.txt", r"{\rtf1\ansi Text.}", "RTF"),
    ],
)
def test_other_markup_is_refused_by_name_and_passed_over_in_a_folder(file, tmp_path, caplog, name, content, kind):
    with pytest.raises(AlnerError, match=f"this is {kind}"):
        read(file(content, name))
    file("Some text.", "z.txt")
    assert len(read(tmp_path)) == 1 and kind in caplog.text and name in caplog.text


def test_a_huge_cell_or_page_is_refused_before_it_is_parsed(tmp_path, file, monkeypatch):
    for module, name in [(sheets, "_MAX_CELL"), (shown, "MAX_MARKUP"), (pdf_reader, "_MAX_PAGE")]:
        monkeypatch.setattr(module, name, 10_000)
    monkeypatch.setattr(sheets, "_CHUNK", 1000)
    book = openpyxl.Workbook()
    book.active.append(["a" * 30_000])
    book.save(tmp_path / "a.xlsx")
    docx.Document().save(tmp_path / "a.docx")
    file(pdf("q Q " * 3000), "a.pdf")
    for name, message in [("a.xlsx", "a cell has over"), ("a.docx", "Split it"), ("a.pdf", "a page holds more")]:
        with pytest.raises(AlnerError, match=message):
            read(tmp_path / name)


def test_bioc_with_offsets_in_bytes(file):
    def passage(offset, text, at, quote):
        place = f'<location offset="{at}" length="{len(quote.encode())}"/><text>{quote}</text>'
        annotation = f'<annotation><infon key="type">X</infon>{place}</annotation>'
        return f"<passage><offset>{offset}</offset><text>{text}</text>{annotation}</passage>"

    passages = passage(0, "On gout", 3, "gout") + passage(8, "A β-blocker helps &lt; flu.", 29, "flu")
    head = '<?xml version="1.0"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n'
    corpus = read(file(f"{head}<collection><document><id>7</id>{passages}</document></collection>", "a.xml"))
    assert (marked(corpus), len(corpus), corpus.documents[0].id) == ([("gout", "X"), ("flu", "X")], 2, "7")


def test_a_docbin(tmp_path):
    spacy = pytest.importorskip("spacy")
    doc = spacy.blank("en")("Ask  Lind about it")
    doc.set_ents([doc.char_span(5, 9, "Who")], missing=[doc[4:]])
    spacy.tokens.DocBin(docs=[doc]).to_disk(tmp_path / "a.spacy")
    corpus = read(tmp_path / "a.spacy")
    assert (marked(corpus), corpus.documents[0].unlabelled) == ([("Lind", "Who")], ((16, 18),))


def test_webanno_tsv_with_stacked_spans_after_an_emoji(file, caplog):
    rows = ["1-1\t0-2\t😀\t_\t_", "1-2\t3-6\tNew\tA\\_B[1]\tq", "1-3\t7-11\tYork\tA\\_B[1]|C\t_"]
    head = "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.NamedEntity|value\n#T_SP=custom.PHI|kind\n\n\n#Text=😀 New York\n"
    path = file(head + "\n".join(rows) + "\n\n#Text=So\n2-1\t12-14\tSo\t*\t_\n", "a.tsv")
    corpus = read(path)
    assert (marked(corpus), sentences(corpus)) == ([("New York", "A_B"), ("York", "C")], ["😀 New York", "So"])
    assert "--tag-column phi.kind" in caplog.text and "have no type" in caplog.text
    assert marked(read(path, tag_column="phi.kind")) == [("New", "q")]


@pytest.mark.parametrize("name", ["a.xmi", "a.json"])
def test_inceptions_template_layers(tmp_path, name):
    import cassis

    system = cassis.TypeSystem()
    system.create_feature(layer := system.create_type("custom.PHI"), "kind", "uima.cas.String")
    (cas := cassis.Cas(system, sofa_string="😀 Lind")).add(layer(begin=2, end=6, kind="NAME"))
    system.to_xml(tmp_path / "TypeSystem.xml")
    (cas.to_xmi if name.endswith("xmi") else cas.to_json)(tmp_path / name)
    assert marked(read(tmp_path / name)) == [("Lind", "NAME")]


def test_doccanos_members_are_merged_and_it_gets_the_same_keys(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for member, own in {"a": 0, "b": 1, "c": None}.items():
            records = ({"id": n, "text": f"Town {n}", "label": [[0, 4, "X"]] * (n == own)} for n in range(3))
            archive.writestr(f"{member}.jsonl", "\n".join(map(json.dumps, records)))
        archive.extractall(tmp_path / "export")
    for name in ("export.zip", "export"):
        assert [len(document.spans) for document in read(tmp_path / name).documents] == [1, 1, 0]
    documents = [Document.from_text("1", "Town", [Span(0, 4, "X")]), Document.from_text("2", "Raw").without_labels()]
    documents[0].meta["ward"] = 3
    assert "1 unlabelled documents" in write(Corpus(documents), tmp_path / "out.jsonl", format="doccano")[0]
    assert len({tuple(json.loads(line)) for line in (tmp_path / "out.jsonl").read_text().splitlines()}) == 1


def test_doccano_gets_no_encoding_to_guess(tmp_path):
    write(Corpus([Document.from_text("1", "😀 in Köln", [Span(5, 9, "Ort")])]), tmp_path / "a.jsonl", format="doccano")
    record = json.loads((tmp_path / "a.jsonl").read_text(encoding="ascii"))
    assert (record["text"], record["label"]) == ("😀 in Köln", [[6, 10, "Ort"]])


def test_what_the_tools_need_of_our_files(tmp_path):
    corpus = Corpus([Document.from_text("1", "In Köln. So.", [Span(3, 7, "Ort/Größe")])])
    write(corpus, tmp_path / "brat", format="brat")
    name = (tmp_path / "brat" / "1.ann").read_text().split()[1]
    assert name.isascii() and "/" not in name and name in (tmp_path / "brat" / "annotation.conf").read_text().split()
    write(corpus, tmp_path / "a.conll", format="conll2002")
    assert (tmp_path / "a.conll").read_text() == "In O\nKöln B-Ort/Größe\n. O\n\nSo O\n. O\n\n"
    write(corpus, tmp_path / "a.json", format="label_studio")
    assert json.loads((tmp_path / "a.json").read_text())[0]["annotations"][0]["ground_truth"] is False


@pytest.mark.parametrize(
    "content",
    [
        "Ask\tO\nDr\tB-Who\n\u00a0\tI-Who\nLind\tI-Who\n\tO\nnow\tO\n",
        "Ask a b O\nDr a B-Who\nLind a b I-Who\nnow a b O\n",
        "Ask\nDr\tB-Who\nLind\tI-Who\nnow\t\n",
        "word,tag\nAsk,\nDr,Who\nLind,Who\nnow,\n",
        "Ask\tO\nDr\tB-Who\nLind\tL-Who\nnow\t-\n",
        "word,tag\nAsk,None\nDr,Who\nLind,Who\nnow,None\nor,None\n",
    ],
)
def test_odd_column_files(file, content):
    assert marked(read(file(content, "a.csv" if "," in content else "a.conll"))) == [("Dr Lind", "Who")]


def test_an_outside_tag_can_be_named_and_scoring_says_when_there_is_none(file, caplog):
    path = file("Ask\tW\nLind\tWho\nnow\tW\n", "a.tsv")
    evaluate(read(path), read(path))
    assert "If 'W' marks the tokens outside entities, set --outside" in caplog.text
    assert marked(read(path, outside="W")) == [("Lind", "Who")]


def test_a_first_document_without_its_marker_is_one(file):
    path = file("a\tO\n\nb\tB-X\n\n-DOCSTART-\tO\n\nc\tO\n", "a.tsv")
    assert [len(read(path, rules=rules).documents) for rules in (1, 2)] == [3, 2]


def test_a_cover_sheet_is_passed_over_and_a_sheet_can_be_named(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["This is about the data."])
    sheet = book.create_sheet("Data")
    for row in [("word", "tag"), ("Ask", "O"), ("Lind", "B-Who")]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    assert (marked(read(path)), sentences(read(path, sheet=1))) == ([("Lind", "Who")], ["This is about the data."])
    with pytest.raises(AlnerError, match="Sheet, Data"):
        read(path, sheet="other")


@pytest.mark.parametrize("text", ["Late - onset ALD is rare .", "I saw B-cells", "Type O", "Yes, I, too", "a | B | ."])
def test_a_file_of_one_sentence_is_text(file, text):
    assert read(file(text)).documents[0].text == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Take:\n1. Tea daily\n2) Rest\n- a walk", ["Take:", "1. Tea daily", "2) Rest", "- a walk"]),
        ("It was built in\n12. It fell.", ["It was built in 12.", "It fell."]),
        ("Give approx. 3 mg. See Clin. Notes for more.", ["Give approx. 3 mg.", "See Clin. Notes for more."]),
    ],
)
def test_lists_and_abbreviations(text, expected):
    assert sentences(Corpus.from_texts([text], splitting=Splitting(["clin"]))) == expected


def test_a_long_stretch_is_cut_into_pieces_after_pauses():
    pieces = list(Corpus.from_texts(["one two three four five six, " * 100]))
    assert max(map(len, pieces)) <= 100 and all(piece.text.endswith(",") for piece in pieces)


def test_the_shared_cases(shared):
    refused = {"ls-hypertext": "HTML", "multi-label-tags": "several tags"}
    for expected in sorted(shared.glob("cases/*/expected.json")):
        (path,) = set(expected.parent.iterdir()) - {expected}
        if expected.parent.name in refused:
            with pytest.raises(AlnerError, match=refused[expected.parent.name]):
                read(path)
        elif expected.parent.name != "csv-entities-by-name":
            assert sorted(map(list, marked(read(path)))) == json.loads(expected.read_text()), path
    assert len(marked(read(shared / "formats" / "inception"))) == 17
