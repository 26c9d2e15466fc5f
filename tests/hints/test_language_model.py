import time

import pytest

from alner import ActiveLearner, AlnerError, load_model
from alner.hints import LanguageModel
from alner.hints.language_model import CALLS, DROPPED, UNUSABLE
from alner.loop import Evaluator, SimulatedOracle
from alner.taggers import FeatureCRF
from tests.hints.chat_server import entities
from tests.hints.samples import marked

OSLO = entities(("Oslo", "City"))


@pytest.fixture
def make(chat, tmp_path, monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)
    return lambda types=("City",), **options: LanguageModel(chat.url, "m", types, cache_dir=tmp_path, **options)


@pytest.mark.parametrize(
    "reply",
    [
        OSLO,
        f"Sure!\n```json\n{OSLO}\n```",
        f'<think>[{{"text": "saw"}}]</think>{OSLO}',
        '[{"text": " oslo", "label": "city"}]',
    ],
)
def test_replies_in_their_usual_forms(chat, make, reply):
    chat.reply = lambda _: reply
    assert marked(make(), "Oslo saw Oslo") == [("Oslo", "City")] * 2


def test_quotes_that_are_not_there_are_dropped_and_counted(chat, make):
    chat.reply = lambda _: entities(
        ("Oslo", "City"), ("Rome", "City"), ("Ann", "Person"), ("Osl", "City"), ("", "City")
    )
    hint = make()
    assert marked(hint, "Ann saw Oslo") == [("Oslo", "City")]
    assert hint.counts[DROPPED] == 4


@pytest.mark.parametrize("reply", ["I cannot help.", '{"entities": [{"text": 1}]}', OSLO[:-3], b"<html>", b"{}", 400])
def test_a_refusal_or_a_malformed_reply_costs_only_its_sentence(chat, make, reply):
    chat.reply = lambda text: reply if "Ann" in text else OSLO
    hint = make()
    for _ in range(2):
        assert marked(hint, "Ann saw Oslo", "Oslo") == [[], [("Oslo", "City")]]
    assert (len(chat.requests), hint.counts[UNUSABLE], hint.problem) == (2, 1, "")


def test_a_rate_limit_is_waited_out(chat, make):
    chat.reply = lambda _: 429 if len(chat.requests) < 3 else OSLO
    assert marked(make(), "Oslo") == [("Oslo", "City")]


@pytest.mark.parametrize(
    ("reply", "message"),
    [(401, "Check the key"), (429, "rate limit"), (503, "status 503"), (307, "status 307"), (None, "does not answer")],
)
def test_a_server_that_fails_is_named_left_alone_and_tried_again(chat, make, monkeypatch, reply, message):
    chat.reply = lambda _: reply or time.sleep(1)
    hint = make(timeout=60 if reply else 0.05)
    assert marked(hint, "Oslo") == []
    assert chat.host in hint.problem
    assert message in hint.problem
    chat.reply = lambda _: OSLO
    assert marked(hint, "Oslo") == []
    hint._paused_until, hint._chat._timeout = 0, 60
    assert (marked(hint, "Oslo"), hint.problem, hint.counts[CALLS]) == ([("Oslo", "City")], "", 1 if reply else 2)


def test_a_server_that_is_too_slow_is_not_sent_more_than_the_budget(chat, make, monkeypatch):
    monkeypatch.setattr("alner.hints.language_model._PAUSE", 0)
    chat.reply = lambda _: time.sleep(1)
    hint = make(budget=2, timeout=0.05)
    marked(hint, *(f"Oslo {number}" for number in range(9)))
    assert len(chat.requests) <= hint.counts[CALLS] == 2


def test_the_budget_holds_and_the_cache_is_free(chat, make):
    chat.reply = lambda _: OSLO
    texts = [f"Oslo {number}" for number in range(9)]
    hint = make(budget=6)
    assert sum(map(bool, marked(hint, *texts))) == len(chat.requests) == 6
    assert "budget of 6" in hint.problem
    assert all(marked(make(budget=3), *texts))
    assert sorted(chat.texts) == texts


def test_a_model_that_only_refuses_is_given_up(chat, make):
    chat.reply = lambda _: "No."
    hint = make()
    marked(hint, *(f"Oslo {number}" for number in range(100)))
    assert len(chat.requests) == 20
    assert "20 replies in a row" in hint.problem


def test_misuse_is_explained(chat):
    with pytest.raises(AlnerError, match="no address"):
        LanguageModel("localhost:8080", "m")
    with pytest.raises(AlnerError, match="must be told what to find"):
        marked(LanguageModel(chat.url, "m"), "Oslo")


def test_a_learner_asks_about_a_sample_and_its_queue_and_saves_a_model_without_it(
    chat, make, demo, monkeypatch, tmp_path
):
    monkeypatch.setenv("ALNER_LLM_KEY", "a secret")
    monkeypatch.setattr("alner.loop.hinting.SAMPLE", 100)
    pool, test = demo
    gold = {s.text: [(s.text[start:end], label) for start, end, label in s.spans] for s in pool}
    chat.reply = lambda text: entities(*gold[text])
    learner = ActiveLearner(pool, pool.types, tagger=FeatureCRF(), hints=[make(None, guidelines="Mind the gear.")])
    audit = learner.propose_audit(10)
    learner.teach(SimulatedOracle(pool)(audit))
    for _ in range(2):
        queries = learner.propose(10)
        right = [[(q.text[start:end], label) for start, end, label in q.suggested] == gold[q.text] for q in queries]
        assert sum(right) >= 9
        learner.teach(SimulatedOracle(pool)(queries))
        learner.fit()
    assert 100 < len(chat.requests) <= 100 + 30
    last = chat.requests[-1]
    assert (last["path"], last["key"]) == ("/v1/chat/completions", "Bearer a secret")
    assert all(part in last["messages"][0]["content"] for part in ("Mind the gear.", *pool.types))
    shots = {message["content"] for request in chat.requests for message in request["messages"][1:-1:2]}
    assert shots
    assert shots.isdisjoint(query.text for query in audit)

    calls = len(chat.requests)
    learner.save(tmp_path / "saved")
    learner.tagger.save(tmp_path / "saved")
    assert Evaluator(test)(load_model(tmp_path / "saved")).f1 > 0.6
    assert len(chat.requests) == calls
    assert not any(b"a secret" in path.read_bytes() for path in (tmp_path / "saved").iterdir())
