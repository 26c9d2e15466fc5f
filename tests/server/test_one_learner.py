"""The server has no learner of its own: what it asks is what `experiment=project` simulates."""

import ast
from pathlib import Path

import pytest
from sqlalchemy import select

import alner.server
from alner import Corpus
from alner.server.projects.settings import Settings
from alner.server.store.tables import Item
from alner.server.worker import trainer
from alner.settings import build_simulation, compose
from alner.settings.data import Splits
from tests.server.conftest import sqlite_only

CASES = {
    "in step": (260, 1, {"batch_size": 5}, 30),
    "to the end": (210, 25, {"seed": 3}, 210),
    "self-tagging": (260, 10, {"self_tagging": True}, 90),
    "default tagger": (210, 15, {"tagger": "frozen_transformer_crf"}, 45),
}


def simulated(pool, settings, *overrides):
    given = Settings(**settings)
    overrides = ["experiment=project", *given.overrides(), f"loop.batch_size={given.batch_size}", *overrides]
    return build_simulation(
        compose([*overrides, f"seed={given.seed}"]), Splits("demo", pool, pool.take([0]), None, "", {}, None)
    )


def asked_in(simulation, count):
    for _ in simulation.rounds():
        if len(simulation.learner.log) >= count:
            break
    answers = [entry.answer for entry in simulation.learner.log]
    return [(simulation.learner.pool.row_of(answer.query_id), answer.audit) for answer in answers[:count]]


@pytest.mark.slow
@sqlite_only
@pytest.mark.parametrize(("size", "every", "settings", "count"), CASES.values(), ids=CASES)
def test_a_project_asks_what_its_simulation_asks(project, work, site, demo, size, every, settings, count, tmp_path):
    pool = Corpus(sentence.alone() for sentence in demo[0].take(range(size)))
    settings = {"tagger": "feature_crf"} | settings
    _, person, _ = project(
        [{"id": s.id, "text": s.text, "tokens": s.words} for s in pool], types=pool.types, **settings
    )
    work()
    items = []
    while len(items) < count:
        items += person.answer_from(
            {sentence.text: sentence.spans for sentence in pool}, min(every, count - len(items))
        )
        work()
    with site.reading() as db:
        stored = [db.scalar(select(Item).where(Item.number == item["number"])) for item in items]
    assert {"seed", "audit", "chosen"} <= {item.role for item in stored}
    encoder = [f"model.encoder={site.encoder}", f"model.cache_dir={tmp_path}"] if "frozen" in settings["tagger"] else []
    simulation = simulated(pool, settings, f"loop.refit_every={every}", *encoder)
    assert [(item.row, item.role == "audit") for item in stored] == asked_in(simulation, count)


def test_a_simulated_project_has_a_new_projects_defaults_and_can_be_resumed(demo):
    loop, defaults = compose(["experiment=project"]).loop, Settings()
    assert (loop.batch_size, loop.audit_size) == (defaults.batch_size, defaults.audit_size)
    assert compose(["experiment=project"]) == compose(["experiment=project", *defaults.overrides()])
    settings = {"tagger": "feature_crf", "self_tagging": True}
    first, resumed = (simulated(demo[0], settings, "loop.refit_every=9", "loop.cascade=true") for _ in range(2))
    asked_in(first, 20)
    resumed.restore(first.state())
    assert asked_in(resumed, 70) == asked_in(first, 70)


@sqlite_only
def test_more_text_grows_the_workers_pool_without_a_new_learner(project, work, demo, site, monkeypatch):
    records = [{"id": s.id, "text": s.text, "tokens": s.words} for s in demo[0]]
    gold = {sentence.text: sentence.spans for sentence in demo[0]}
    lead, person, _ = project(records[:30], types=demo[0].types)
    person.answer_from(gold, 25)
    work()
    monkeypatch.setattr(trainer, "learner_for", None)
    lead.upload(records[30:300])
    work()
    person.answer_from(gold, 30)
    work()
    status = lead.get("/status")
    assert (status["worker"]["error"], len(status["monitor"]["lines"]["vsa"])) == ("", 1)
    with site.reading() as db:
        assert max(db.scalars(select(Item.row).where(Item.role == "chosen"))) >= 30


def test_the_server_reaches_into_no_part_of_the_learner():
    """import-linter sees imports, but not the attributes through which a learner hands out its parts."""
    for path in Path(alner.server.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute) and ast.unparse(node.value).endswith("learner"):
                assert node.attr not in ("ledger", "selector", "annotation", "extra_examples"), (path, node.lineno)
                assert not node.attr.startswith("_"), (path, node.lineno)
