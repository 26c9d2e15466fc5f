"""Finding labels and text."""

import time

import pytest
from sqlalchemy import text

from alner.server.projects import purge
from alner.server.store import phrases
from tests.server.conftest import sqlite_only
from tests.server.labelling import TEXTS, found


def test_spans_are_found_by_their_words_and_grouped(labelled):
    lead, *_ = labelled
    assert found(lead, text="oslo") == [("Oslo", "X"), ("OSLO", "Y"), ("New Oslo", "X")]
    assert found(lead, text="oslo", exact=True, type="Y") == [("OSLO", "Y")]
    assert (found(lead, text="osl"), len(found(lead, text="osl*"))) == ([], 3)
    page = lead.get("/search", offset=1, limit=2)
    assert (page["total"], page["more"], page["hits"][0]["before"], page["hits"][0]["after"]) == (
        4,
        True,
        "Ann saw ",
        ".",
    )
    groups = {g["text"].lower(): (g["types"], g["unmarked"]) for g in lead.get("/mentions")["mentions"]}
    assert groups == {"oslo": ({"X": 1, "Y": 1}, 2), "ann": ({"X": 1}, 1), "new oslo": ({"X": 1}, 0)}
    unmarked = lead.get("/search", text="oslo", find="unmarked")["hits"]
    assert [(hit["before"], hit["overlaps"]) for hit in unmarked] == [("New ", True), ("Osloer like ", False)]


@pytest.mark.parametrize(
    ("name", "spelt", "others"),
    [
        ("C++", ["C++", "C + +"], ["C"]),
        ("U.S.", ["U.S."], ["U.S"]),
        ("WHO", ["WHO"], ["who"]),
        ("who", ["WHO", "who"], []),
        (".NET", [".NET"], ["net"]),
    ],
)
def test_an_unmarked_name_is_found_with_its_own_edges_and_other_spellings_are_offered(project, name, spelt, others):
    texts = ["C++ and C + + need no vitamin C", "The U.S. or U.S", "WHO asks those who know", "A net of .NET"]
    lead, *_ = project([{"text": text, "spans": []} for text in texts])
    reply = lead.get("/search", text=name, find="unmarked")
    assert ([hit["text"] for hit in reply["hits"]], reply["other_spellings"]) == (spelt, others)


def test_names_with_the_same_words_are_told_apart(project):
    texts = {"C++ or C#": 3, "C++ is old": 3, "C# is new": 2, "WHO asks those who know": 3}
    lead, *_ = project([{"text": text, "spans": [[0, end, "X"]]} for text, end in texts.items()])
    reply = lead.get("/search", text="c++", exact=True)
    assert ([hit["text"] for hit in reply["hits"]], reply["total"], reply["other_spellings"]) == (
        ["C++"] * 2,
        2,
        ["C#"],
    )
    groups = [(group["text"], group["types"], group["unmarked"]) for group in lead.get("/mentions")["mentions"]]
    assert groups == [("C++", {"X": 2}, 0), ("C#", {"X": 1}, 1), ("WHO", {"X": 1}, 0)]


@sqlite_only
def test_the_other_filters_and_later_answers(labelled):
    lead, a, b, items = labelled
    assert found(lead, find="skips") == [("It rained.", None)]
    now = time.time()
    assert found(lead, since=now) == found(lead, annotator="b") == found(lead, source="imported") == []
    lead.answer(items[TEXTS[0]], "saw", comment="Is it a Name?")
    for query in ({"since": now}, {"annotator": "Lead"}, {"comment": "name"}, {"comment": "*"}):
        assert found(lead, **query) == [("saw", "X")]
    assert (found(lead, find="settled"), len(found(lead, until=now))) == ([(TEXTS[0], None)], 2)
    assert (found(a), found(b)) == ([("OSLO", "Y"), ("New Oslo", "X"), ("Ann", "X"), ("Oslo", "X")], [])
    b.get("/search", 403, annotator="a")
    b.get("/unlabelled", 403, text="Oslo")
    lead.post("/reset", status=204)
    assert found(lead) == []


@pytest.mark.parametrize("odd", ['"', "%", "_", "a' OR '1'='1", "Oslo NOT x", "x:* & !y", "NEAR(a b)", "\\"])
def test_search_text_stays_text(labelled, odd):
    lead, *_ = labelled
    lead.upload(["Oslo is free."])
    assert found(lead, text=odd) == []
    if phrases.words(odd):
        assert lead.get("/unlabelled", text=odd)["hits"] == []


@pytest.mark.parametrize("kind", ["active", "plain"])
def test_unlabelled_text_is_found_across_blocks_and_uploads_and_asked_first(project, monkeypatch, kind):
    monkeypatch.setattr("alner.server.store.word_index._BLOCK", 60)
    monkeypatch.setattr("alner.server.text.unlabelled._ENOUGH", 2)
    lead, a, _ = project([" ".join(f"Day {n} had {'cold rain' if n % 4 else 'rain, cold'}." for n in range(8))], kind)
    lead.upload(["Cold-RAIN fell in Zürich.", "我在北京工作。"])

    def every(phrase):
        reply = {"hits": [], "more_from": 0}
        while reply["more_from"] is not None:
            reply = lead.get("/unlabelled", text=phrase, first_row=reply["more_from"])
            yield from reply["hits"]

    assert [hit["row"] for hit in every("cold rain")] == [1, 2, 3, 5, 6, 7, 8]
    assert [[hit["text"] for hit in every(phrase)] for phrase in ("zÜr*", "北京", "京北")] == [["Zürich"], ["北京"], []]
    assert lead.post("/queue", {"rows": [9, 99]})["items"][1] is None
    assert (a.next()["text"], list(every("北京"))) == ("我在北京工作。", [])


def test_a_purge_leaves_no_word_in_what_a_search_reads(project, site):
    lead, a, _ = project(
        [{"id": "a", "text": "Xyzzy is secret."}, {"id": "b", "text": "Oslo is not."}, "It is."], "plain"
    )
    a.answer(a.next(), "Xyzzy")
    assert found(lead) == [("Xyzzy", "X")]
    purge.purge(site, lead.project_id, "lead", "a")
    assert (found(lead), len(lead.get("/unlabelled", text="is")["hits"])) == ([], 1)  # b is handed out
    with site.reading() as db:
        assert "xyzzy" not in str(db.execute(text("SELECT * FROM word_index")).all())
    assert not any(b"xyzzy" in path.read_bytes().lower() for path in site.data.glob("alner.sqlite*"))


def test_a_words_start_is_sought_exactly_and_items_are_filtered_by_their_spans(labelled):
    lead, *_ = labelled
    assert found(lead, text="osl*", exact=True) == [("Oslo", "X"), ("OSLO", "Y")]
    assert [found(lead, text=text, exact=True) for text in ("ne*", "new o*")] == [[], [("New Oslo", "X")]]
    assert (found(lead, find="items", type="Y"), found(lead, find="items", source="imported")) == (
        [(TEXTS[1], None)],
        [],
    )
    assert lead.get("/search", find="items", type="X")["total"] == 2
