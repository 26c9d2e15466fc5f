"""A project that is given its own model or names says how good it is on new text."""

import json

import pytest

from alner.server.worker import final_fits
from tests.loop.test_leaks import CHANCE, GOLD
from tests.server.conftest import sqlite_only

pytestmark = pytest.mark.slow


@sqlite_only
@pytest.mark.parametrize("given_as", ["/hints/model-file", "/start-model", "/hints/terms"])
def test_the_estimate_and_a_final_models_score_stay_at_chance(project, work, site, given_as):
    lead, a, _ = project([sentence.text for sentence in GOLD], audit_size=40)
    a.answer_from({sentence.text: sentence.spans for sentence in GOLD}, 160)
    work()
    own = {"model.zip": lead.raw("GET", "/model").content}
    if given_as == "/hints/terms":
        names = (r["text"][s["start"] : s["end"]] for r in lead.exported() for s in r["spans"])
        own = {"names.jsonl": "\n".join(json.dumps({"label": "X", "pattern": name}) for name in names)}
    lead.upload(own, given_as, status=204 if given_as == "/start-model" else 201)
    work()
    monitor = lead.get("/status")["monitor"]
    assert (monitor["estimate"]["sentences"], monitor["estimate"]["f1"][0] < CHANCE) == (40, True)
    assert "is measured without" in monitor["estimate_note"]
    lead.post("/final-models/default/fit", status=204)
    final_fits.run(site, final_fits.FinalFits(site, "worker").take())
    [version] = lead.get("/final-models")["versions"]
    assert (version["score"]["basis"], version["score"]["f1"] < CHANCE) == ("audit", True)


@sqlite_only
def test_another_tool_may_have_learnt_whatever_was_exported(project, work):
    """It repeats only two labels in three, so nothing but the export gives it away."""
    lead, a, _ = project([sentence.text for sentence in GOLD], audit_size=40)
    a.answer_from({sentence.text: sentence.spans for sentence in GOLD}, 160)
    records = [{"text": r["text"], "spans": r["spans"] * bool(n % 3)} for n, r in enumerate(lead.exported())]
    lead.upload(records, "/hints/predictions", status=201)
    work()
    monitor = lead.get("/status")["monitor"]
    assert monitor["estimate"]["f1"][0] < CHANCE
    assert "may have learnt" in monitor["estimate_note"]
