"""Word files, PDFs and web pages give the text that a reader sees, and text files are read in their encoding."""

import pypdf
import pytest

from alner import AlnerError, read
from tests.corpus.documents import STRICT, USUAL, at, pdf, run, word_file
from tests.corpus.test_records import marked

RAISED = '<w:vertAlign w:val="superscript"/>'


def text_of(path, **options):
    return "|".join(document.text for document in read(path, **options).documents)


@pytest.mark.parametrize("namespace", [USUAL, STRICT])
@pytest.mark.parametrize(
    ("paragraph", "text"),
    [
        (run("5 ") + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>' + run("l"), "5 μl"),
        (run("2 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "2 μg"),
        (
            f"<m:f><m:num>{run('3')}<m:d><m:e>{run('4+x')}</m:e></m:d></m:num><m:den>{run('2')}</m:den></m:f>",
            "(3(4+x))/2",
        ),
        (run("a ") + run("note ", "<w:vanish/>") + run("b", '<w:vanish w:val="0"/>'), "a b"),
        (run("a ") + run("note ", '<w:rStyle w:val="Child"/>') + run("b"), "a b"),
        (
            "<m:oMath><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup></m:oMath>",
            "x²",
        ),
        (
            run("Loch ") + f"<w:r><w:txbxContent><w:p>{run('Box')}</w:p></w:txbxContent></w:r>" + run("Ness"),
            "Loch Ness\n\nBox",
        ),
        (f"<w:r><w:ruby><w:rt>{run('やま')}</w:rt><w:rubyBase>{run('山')}</w:rubyBase></w:ruby></w:r>", "山"),
        (run("ot") + "<w:r><w:softHyphen/></w:r>" + run("t\xader") + f"<w:del>{run('s')}</w:del>", "otter"),
        (
            run("otters") + run("1", RAISED) + run(",2", RAISED) + run(" on the 3") + run("rd", RAISED),
            "otters[1,2] on the 3rd",
        ),
    ],
)
def test_a_word_file(tmp_path, namespace, paragraph, text):
    styles = (
        '<w:style w:styleId="Parent"><w:rPr><w:vanish/></w:rPr></w:style>'
        '<w:style w:styleId="Child"><w:basedOn w:val="Parent"/></w:style>'
    )
    assert text_of(word_file(tmp_path / "a.docx", namespace, document=f"<w:p>{paragraph}</w:p>", styles=styles)) == text


def test_a_word_files_headers_notes_and_footers_are_read_each_once(tmp_path):
    texts = {"footer1": "Foot", "footnotes": "Note", "document": "Body", "header1": "Head", "header2": "Head"}
    path = word_file(tmp_path / "a.docx", **{name: f"<w:p>{run(text)}</w:p>" for name, text in texts.items()})
    assert text_of(path).split() == ["Head", "Body", "Note", "Foot"]


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<ruby>山<rp>(</rp><rt>やま</rt><rp>)</rp></ruby>へ", "山へ"),
        ("ot&shy;ter", "otter"),
        ("10<sup>0.5</sup> mol<sup>-1</sup> Apc<sup>Min</sup> Otto<sup>TM</sup>", "10^0.5 mol⁻¹ Apc[Min] Otto™"),
        ("<style>/* a */ .g, p.h {display:none} .g {color:red}</style><i class=g>a</i><i class=h>b</i>", "b"),
        ("<style>.h {display:none}</style><i class=h style='display:inline'>a</i>", "a"),
        ("<math><msup><mi>x</mi><mn>2</mn></msup><mfrac><mn>1</mn><mn>3</mn></mfrac></math>", "x²1/3"),
        ("10<sup>9</sup> per m<sup>2</sup> of <sup>14</sup>C, Ca<sup>2+</sup>", "10⁹ per m² of ¹⁴C, Ca²⁺"),
        ("seen<sup>[4]</sup> by Lind<sup><a>b</a></sup>", "seen[4] by Lind[b]"),
        ("2 <font face=Symbol>m</font>g, <span style='font-family:Symbol'>a</span>-form", "2 μg, α-form"),
        ("<style>.x {display: none} @media print {.y {display: none}}</style><i class=x>a</i><i class=y>b</i>", "b"),
        ("Name:<input value=Lind><input type=hidden value=7>", "Name: Lind"),
        ("<math><mi>β</mi><annotation>\\beta</annotation></math>-form", "β-form"),
    ],
)
def test_a_web_page(file, page, text):
    assert text_of(file(page, "a.html")) == text


def test_a_citation_neither_joins_its_word_nor_hides_the_end_of_its_sentence(file):
    corpus = read(file("<p>We saw otters.<sup>3,4</sup> Lind<sup>a</sup> saw voles<sup>7</sup> too.", "a.html"))
    assert [{"otters", "Lind", "voles"} & {*sentence.words} for sentence in corpus] == [{"otters"}, {"Lind", "voles"}]


@pytest.mark.parametrize(
    ("drawing", "text"),
    [
        (
            at(500, "a pine mar-") + at(486, "ten of non-") + at(472, "Scottish stock"),
            "a pine marten of non-Scottish stock",
        ),
        (at(500, "a well-") + at(486, "known and well-known vole"), "a well-known and well-known vole"),
        (
            at(500, "an HIV-") + at(486, "positive pre-") + at(472, "and postnatal"),
            "an HIV-positive pre- and postnatal",
        ),
        (at(500, "Bold words") + at(500, "Bold words", 50.3), "Bold words"),
        (at(500, "otters") + at(504, "12", 81, 8) + at(500, " swim", 90), "otters[12] swim"),
    ],
)
def test_a_pdf(file, drawing, text):
    assert text_of(file(pdf(drawing), "a.pdf")) == text


def test_running_lines_leave_a_sentence_whole_and_come_once_at_the_end(file):
    bodies = ["It swam in Loch", "Ness on day 2 with a mar-", "ten on day 3."]
    pages = [at(770, "Notes of Lind") + at(600, body) + at(30, f"Page {n + 7}") for n, body in enumerate(bodies)]
    expected = "It swam in Loch\nNess on day 2 with a marten on day 3.\n\nNotes of Lind\n\nPage 7"
    assert text_of(file(pdf(*pages), "a.pdf")) == expected


def test_a_header_that_counts_something_else_than_pages_is_lost_on_none(file):
    pages = [at(770, f"Patient {101 + n}") + at(600, "Is well.") for n in range(3)]
    assert text_of(file(pdf(*pages), "a.pdf")).endswith("Patient 101\n\nPatient 102\n\nPatient 103")


def test_a_forms_value_follows_its_label(file):
    content = pdf(at(500, "Name:") + at(486, "Place:"), field="/V(Ada Lind)/Rect[100 497 300 511]")
    assert text_of(file(content, "a.pdf")) == "Name: Ada Lind\nPlace:"


def test_a_pdf_is_read_unless_it_takes_a_password_to_open(file, tmp_path):
    for name, password in {"open.pdf": "", "shut.pdf": "secret"}.items():
        writer = pypdf.PdfWriter(clone_from=file(pdf(at(500, "An otter.")), "a.pdf"))
        writer.encrypt(password, "owner", algorithm="RC4-128")
        writer.write(tmp_path / name)
    assert text_of(tmp_path / "open.pdf") == "An otter."
    with pytest.raises(AlnerError, match="locked PDF"):
        read(tmp_path / "shut.pdf")


def test_a_scanned_page_among_others_is_named_and_a_blank_one_is_not(file, caplog):
    assert text_of(file(pdf(at(500, "An otter."), "", "600 0 0 800 0 0 cm /P Do"), "a.pdf")) == "An otter."
    assert "no text on page 3 of a" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("El niño vio una nutria – en el río.", "cp1252"),
        ("El niño vio una nutria – en el río.", "utf-16"),
        ("Мы видели выдру в реке возле старого моста, и она нас не боялась.", "cp1251"),
        ("Wczoraj widzieliśmy wydrę w rzece, która płynie obok naszego domu, i była bardzo duża.", "cp1250"),
    ],
)
def test_a_table_in_the_encoding_that_windows_saves(file, caplog, text, encoding):
    path = file(f"id;text\r\n1;{text}\r\n2;{text}\r\n".encode(encoding), "a.csv")
    assert text_of(path) == f"{text}|{text}"
    assert f"taken to be {encoding}" in caplog.text


def test_utf_8_stays_so_however_odd_it_looks(file, caplog):
    text = "Ã© ¤¤¤ ¶§ \x07\x1b ЖaЖbЖc ‡‡‡ 😀"
    assert text_of(file(text)) == text
    assert not caplog.text


def test_a_page_is_read_as_it_declares_unless_it_is_told_otherwise(file):
    path = file("<meta charset=iso-8859-2><p>Łódź".encode("iso-8859-2"), "a.html")
    assert (text_of(path), text_of(path, encoding="latin-1")) == ("Łódź", "£ód¼")


def test_a_sheet_that_was_saved_as_text_is_a_table_and_a_letter_with_tabs_is_not(file):
    assert (
        text_of(file("id\ttext\n1\tWe saw an otter.\n2\tIt swam off fast.\n")) == "We saw an otter.|It swam off fast."
    )
    letter = "From:\tAda Lind\nAbout:\tThe otter that we saw\n\nIt swam off fast.\n"
    assert text_of(file(letter)) == letter


@pytest.mark.parametrize("middle", ["", "N "])
@pytest.mark.parametrize("first", [True, False])
def test_a_token_with_a_space_among_columns_with_spaces(file, middle, first):
    rows = [f"{word} {middle}O" for word in ("We", "swam", "in", "it", ".")]
    rows.insert(0 if first else 3, f"Loch Ness {middle}B-Lake")
    assert marked(read(file("\n".join(rows), "a.conll"))) == [("Loch Ness", "Lake")]
