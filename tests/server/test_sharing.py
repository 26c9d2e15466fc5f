"""How projects share the worker, and what a damaged cache does to it."""

import threading

import pytest

from alner.server.worker import loop
from alner.server.worker.scheduler import Scheduler
from alner.server.worker.trainer import Trainer
from tests.server.conftest import sqlite_only


class StandIn:
    """For a further process. The test takes its turns."""

    exitcode = None

    def __init__(self, *_):
        pass


@pytest.fixture
def hung(start, gold, site, monkeypatch):
    """A worker in the middle of one project's fit, and a second project with answers that it has not seen."""
    monkeypatch.setattr("alner.server.worker.trainer.PAUSE", 0)
    monkeypatch.setattr(loop, "PATIENCE", 0)
    monkeypatch.setattr(loop, "child", StandIn)
    slow, a, _ = start(size=30, name="slow")
    small, b, _ = start(size=30, name="small")
    a.answer_from(gold, 5)
    b.answer_from(gold, 5)
    has_begun, may_end, fit = threading.Event(), threading.Event(), Trainer._fit

    def slow_fit(trainer):
        if trainer.assignment.project.name == "slow":
            has_begun.set()
            may_end.wait()
        fit(trainer)

    monkeypatch.setattr(Trainer, "_fit", slow_fit)
    scheduler = Scheduler(site)
    (turn := threading.Thread(target=scheduler.turn)).start()
    assert has_begun.wait(60)
    yield scheduler, slow, small
    may_end.set()
    turn.join()


def test_a_project_that_is_kept_waiting_says_so_and_moves_to_a_further_process(hung, site):
    scheduler, slow, small = hung
    loop.Watch(site, scheduler, 0).look()
    assert small.get("/status")["worker"] == {"is_running": True, "activity": loop.WAITING, "error": ""}
    further = Scheduler(site, 1)
    while further.turn():
        pass
    assert (small.get("/status")["model"]["is_current"], small.get("/status")["worker"]["activity"]) == (True, "")
    assert slow.get("/status")["model"] is None


@sqlite_only
def test_the_projects_of_a_further_process_that_dies_are_told_and_taken_back(hung, site):
    scheduler, _, small = hung
    watch = loop.Watch(site, scheduler, 0)
    watch.look()
    watch.next_process.exitcode = -9
    watch.look()
    assert "started again" in small.get("/status")["worker"]["error"]


@sqlite_only
def test_with_no_process_left_a_project_is_told_what_it_waits_for(hung, site, monkeypatch):
    scheduler, _, small = hung
    monkeypatch.setattr(loop, "MAX_PROCESSES", 1)
    (watch := loop.Watch(site, scheduler, 0)).look()
    assert (small.get("/status")["worker"]["activity"], watch.next_process) == (loop.WAITING, None)


@sqlite_only
def test_a_truncated_cache_is_made_again(start, work, gold, site):
    lead, a, _ = start(size=30, tagger="frozen_transformer_crf")
    a.answer_from(gold, 5)
    work()
    cached = [path for path in site.caches.rglob("*") if path.is_file() and path.stat().st_size]
    assert len(cached) > 1
    for path in cached:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    a.answer_from(gold, 5)
    restarted = Scheduler(site)
    while restarted.turn():
        pass
    status = lead.get("/status")
    assert (status["worker"]["error"], status["model"]["is_current"]) == ("", True)
