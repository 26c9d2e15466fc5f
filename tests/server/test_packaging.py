"""A project's wheel."""

import io
import zipfile

import pytest

from alner.server.worker import final_fits
from alner.shipping import precision
from tests.server.conftest import sqlite_only


@pytest.mark.slow
@sqlite_only
def test_int8_is_tried_on_the_projects_unlabelled_text_of_which_the_wheel_has_none(start, gold, site, monkeypatch):
    lead, a, _ = start(size=100, tagger="frozen_transformer_crf")
    answered = {item["text"] for item in a.answer_from(gold, 20)}
    lead.post("/final-models/default/fit", status=204)
    final_fits.run(site, final_fits.FinalFits(site, "worker").take())
    tried = []

    def is_harmless(_, __, text, is_labelled):
        tried.extend(sentence.text for sentence in text)
        return False

    monkeypatch.setattr(precision, "_is_harmless", is_harmless)
    with zipfile.ZipFile(io.BytesIO(lead.raw("GET", "/final-models/default?form=wheel").content)) as wheel:
        content = b"".join(map(wheel.read, wheel.namelist()))
    assert len(tried) > 20 and set(tried) <= gold.keys() - answered
    assert b"runs in float32" in content and not any(text.encode() in content for text in tried)
