import json
import time

import pytest

from alner import ActiveLearner, AlnerError, Corpus, load_model
from alner.hints import LanguageModel
from alner.hints.language_model import CALLS, CUT_OFF, DROPPED, UNUSABLE
from alner.hints.opinion_cache import OpinionCache
from alner.loop import Evaluator, SimulatedOracle
from alner.taggers import FeatureCRF
from tests.hints.chat_server import ChatStandIn, completion, entities, error
from tests.hints.samples import marked

OSLO = entities(("Oslo", "City"))
FOUND = [("Oslo", "City")]
THOUGHT = '<think>The form is {"entities": [{"text": "...", "type": "..."}]}, or {"entities": []}. So'
TEXTS = [f"Oslo {number}" for number in range(30)]


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("alner.hints.chat.sleep", (waits := []).append)
    return waits


@pytest.fixture
def make(chat, tmp_path, waits):
    return lambda types=("City",), **options: LanguageModel(chat.url, "m", types, cache_dir=tmp_path, **options)


@pytest.mark.parametrize(
    "reply",
    [
        OSLO,
        f"Sure!\n```json\n{OSLO}\n```",
        f'<think>[{{"text": "saw"}}]</think>{OSLO}',
        '[{"text": " oslo", "label": "city"}]',
        f'The form is {{"entities": [{{"text": "...", "type": "..."}}]}}, so: {OSLO}',
        completion(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": entities()}]},
                *({"type": "text", "text": part} for part in (OSLO[:9], OSLO[9:])),
            ]
        ),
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


@pytest.mark.parametrize(
    ("status", "retry_after", "expected"),
    [(429, "0.25", [0.25] * 2), (429, "3600", [20] * 2), (429, "soon", [1, 2]), (529, "", [1, 2])],
)
def test_a_rate_limit_or_an_overload_is_waited_out(chat, make, waits, status, retry_after, expected):
    chat.reply = lambda _: error(status, "Later.", {"Retry-After": retry_after}) if len(chat.requests) < 3 else OSLO
    hint = make()
    assert (marked(hint, "Oslo"), waits, hint.counts[CALLS]) == (FOUND, expected, 1)


def test_a_request_is_adapted_once_to_a_reasoning_model(chat, make):
    def reply(_):
        if "max_tokens" in chat.request:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in chat.request:
            return error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
        if chat.request["messages"][0]["role"] == "system":
            return error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model.")
        return OSLO if chat.request["max_completion_tokens"] > 3000 else completion("", "length")

    chat.reply = reply
    hint = make()
    assert (marked(hint, "Oslo"), len(chat.requests)) == (FOUND, 5)
    assert (marked(hint, *TEXTS), len(chat.requests)) == ([FOUND] * 30, 35)
    assert (hint.counts[CALLS], hint.problem) == (31, "")
    assert "You find named entities" in chat.requests[-1]["messages"][0]["content"]


def test_a_model_with_less_room_than_it_is_offered_takes_what_it_has(chat, make):
    def reply(_):
        if (limit := chat.request.get("max_tokens")) is None:
            return f"{THOUGHT}</think>{OSLO}"
        return completion(THOUGHT, "length") if limit < 2048 else error(400, "The maximum context length is 2048.")

    chat.reply = reply
    assert marked(make(), "Oslo") == FOUND


@pytest.mark.parametrize(
    "reply",
    [THOUGHT, *(completion(content, "length") for content in (THOUGHT, THOUGHT[7:], "", None))],
)
def test_a_reply_that_stays_cut_off_is_no_opinion_and_is_not_cached(chat, make, reply):
    chat.reply = lambda _: reply
    hint = make()
    assert hint.opinions(Corpus.from_texts(TEXTS)) == [None] * 30
    assert (hint.counts[CUT_OFF], "were cut off" in hint.problem) == (20, True)
    chat.reply = lambda _: OSLO
    assert marked(make(), *TEXTS) == [FOUND] * 30


@pytest.mark.parametrize(("thought", "sent"), [(f"{THOUGHT}</think>", 30), ("", 4)])
def test_the_earlier_releases_cache_holds_unless_the_model_thinks_aloud(chat, make, tmp_path, thought, sent):
    earlier = OpinionCache(tmp_path, [chat.host, "m", ["City"], ""])
    earlier.put([("Oslo", [(0, 4, "City", 1.0)]), *((text, []) for text in TEXTS)])
    chat.reply = lambda _: thought + OSLO
    assert (marked(make(), "Oslo"), chat.requests) == (FOUND, [])
    for _ in range(2):
        assert (marked(make(), *TEXTS), len(chat.requests)) == ([FOUND] * sent + [[]] * (30 - sent), sent)


def test_azures_address_keeps_its_query(chat, tmp_path):
    for path in ("/deployments/d", "/deployments/d/chat/completions"):
        marked(LanguageModel(f"{chat.url}{path}?api-version=1", path, ["City"], key="k", cache_dir=tmp_path), "Oslo")
    asked = [(request["path"], request["azure_key"]) for request in chat.requests]
    assert asked == [("/v1/deployments/d/chat/completions?api-version=1", "k")] * 2


GEMINI = json.dumps([{"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}])


@pytest.mark.parametrize(
    ("reply", "sent", "shown"),
    [
        ((400, GEMINI.encode(), {}), 4, "“API key not valid.” Check the key"),
        (error(401, "Wrong key: sk-secret."), 4, "“Wrong key: ….” Check the key"),
        (error(429, "Check your plan.", code="insufficient_quota"), 4, "“Check your plan.” The account's quota"),
        ((404, b'{"error": "No model m"}', {}), 4, "“No model m”"),
        (error(400, "Your balance is too low."), 20, "“Your balance is too low.”"),
        (error(200, "No provider."), 20, "“No provider.”"),
    ],
)
def test_a_refusal_is_quoted_and_counted_and_costs_no_more_until_it_ends(chat, make, waits, reply, sent, shown):
    chat.reply = lambda _: reply
    hint = make(key="sk-secret", budget=30)
    assert not any(marked(hint, *TEXTS))
    assert (len(chat.requests), hint.counts[CALLS], waits, shown in hint.problem) == (sent, sent, [], True)
    assert (hint.try_again(), len(chat.requests)) == (False, sent)
    for _ in range(3):
        hint._paused_until = 0
        assert not hint.try_again()
    assert (len(chat.requests), len(set(chat.texts)), hint.counts[CALLS]) == (sent + 3, sent, sent)
    chat.reply, hint._paused_until = lambda _: OSLO, 0
    assert (hint.try_again(), hint.problem, hint.awaits_server) == (True, "", False)
    assert (marked(hint, *TEXTS), hint.counts[CALLS]) == ([FOUND] * 30, 30)


def test_a_sentence_that_is_filtered_does_not_prolong_an_outage(chat, make):
    chat.reply = lambda _: 503
    marked(hint := make(), "Ann")
    chat.reply, hint._paused_until = lambda text: 400 if text == "Ann" else OSLO, 0
    assert (hint.try_again(), marked(hint, "Ann", "Oslo"), hint.problem) == (True, [[], FOUND], "")


def test_a_servers_message_is_shown_without_the_sentence(chat, make):
    chat.reply = lambda text: error(400, f"Cannot take {text}")
    marked(hint := make(), "Ann is ill")
    assert "“Cannot take …”" in hint.problem


def test_a_sentence_counts_unless_no_connection_was_made(chat, make, tmp_path):
    with ChatStandIn() as closed:
        unreachable = LanguageModel(closed.url, "m", ["City"], cache_dir=tmp_path)
    chat.reply = lambda _: 1 / 0  # so it hangs up
    for hint, calls in ((unreachable, 0), (make(), 1)):
        marked(hint, "Oslo")
        assert (hint.counts[CALLS], "does not answer" in hint.problem, hint.awaits_server) == (calls, True, True)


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
