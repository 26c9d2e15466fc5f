"""A project finds its language from its text, keeps it, and can be given another."""

import numpy as np

from alner import Corpus
from alner.server.store import models
from alner.taggers import Examples, FeatureCRF
from tests.corpus.test_language import GERMAN, RUSSIAN
from tests.server.conftest import sqlite_only
from tests.server.linking import LabelStudio


def test_the_first_text_that_tells_gives_the_language(project):
    lead, *_ = project(["Oslo"])
    assert lead.get("")["language"] == "auto"
    added = lead.upload([GERMAN])
    assert (added["language"], added["sentences"], lead.get("")["language"]) == ("de", 2, "de")
    added = lead.upload([RUSSIAN])
    assert added["language"] == "de"
    assert "in the language ru, and the project's is de" in added["warnings"][0]


@sqlite_only
def test_a_change_of_language_keeps_the_labels_and_makes_a_new_model(project, work):
    lead, a, _ = project([])
    lead.send("PATCH", "", {"language": "EN-gb"}, status=204)
    lead.upload([RUSSIAN])
    item = a.next()
    a.answer(item, item["text"].split()[0])
    work()
    before = lead.labels()
    lead.send("PATCH", "", {"language": "auto", "was": {"language": "en"}}, status=204)
    assert (lead.get("")["language"], lead.get("/status")["model"]["is_current"]) == ("ru", False)
    work()
    status = lead.get("/status")
    assert (status["model"]["is_current"], status["worker"]["error"], lead.labels()) == (True, "", before)
    assert "the language" in lead.send("PATCH", "", {"language": "de", "was": {"language": "en"}}, status=409)
    assert "no language code" in lead.send("PATCH", "", {"language": "German"}, status=422)


@sqlite_only
def test_a_model_to_start_from_gives_its_language_and_holds_it(project, tmp_path):
    model = FeatureCRF()
    model.fit(Examples.of(Corpus.from_texts([GERMAN]).with_spans([[(0, 3, "X")], []])), np.random.default_rng(0))
    model.save(tmp_path / "model")
    lead, *_ = project([])
    lead.upload({"model.zip": models.zipped(tmp_path / "model").read()}, "/start-model", status=204)
    assert lead.get("")["language"] == "de"
    assert "Drop it first" in lead.send("PATCH", "", {"language": "fr"}, status=409)


@sqlite_only
def test_a_linked_tools_first_texts_give_the_language(project):
    lead, *_ = project([])
    LabelStudio(lead).predict([GERMAN])
    assert (lead.get("")["language"], lead.get("")["sentences"]) == ("de", 2)
