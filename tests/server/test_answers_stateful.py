"""Several people work on one document in any order. A small model, which shares no code with the server, says what
must be refused, what the export must be, and what the counts must be."""

import itertools
from collections import Counter
from random import Random
from typing import NamedTuple

import pytest
from sqlalchemy import update

from alner.server.store.tables import Lease
from tests.server.conftest import sqlite_only

pytestmark = pytest.mark.slow

SENTENCES = ["Ann flew home.", "Bob came late.", "Eve sang well.", "Joe left soon."]
TEXT = " ".join(SENTENCES)
WIDTH = 15  # of a sentence, with the space after it
NAMES = ("lead", "a", "b")
SEEDS = range(4)
STEPS = 40


class Event(NamedTuple):
    user: str
    item: int
    status: str
    sentences: range
    spans: frozenset
    breaks: frozenset
    shown_breaks: frozenset


class Tab(NamedTuple):
    """An item on somebody's screen, what they did to it, and how many events there had been."""

    user: str
    view: dict
    body: dict
    seen: int


def sentences_of(view):
    return range(view["start"] // WIDTH, view["end"] // WIDTH + 1)


def spans_of(record, shift):
    return frozenset((span["start"] + shift, span["end"] + shift, span["label"]) for span in record["spans"] or ())


class Model:
    def __init__(self, wanted):
        self.wanted, self.events, self.home, self.leases = wanted, [], {}, {}
        self.handed_out = set()

    def finished(self, item=None, user=None):
        return [e for e in self.events if e.status != "draft" and item in (None, e.item) and user in (None, e.user)]

    def standing(self, is_counted=lambda event: True):
        """Each person's last event on each item but for skips, the strongest first, with its place."""
        events = [(n, e) for n, e in enumerate(self.finished()) if is_counted(e)]
        last = {(e.user, e.item): (e.status == "settled", len(e.sentences), n, e) for n, e in events}
        return [(n, e) for *_, n, e in sorted(last.values(), reverse=True) if e.status != "skip"]

    def opinion(self, user, sentence, within):
        """The user's own answer as an annotator to that sentence, if it stays within those sentences."""
        own = (e for _, e in self.standing(lambda e: e.user == user and e.status != "settled"))
        return next((e for e in own if sentence in e.sentences and set(e.sentences) <= set(within)), None)

    def labels(self):
        """By sentence, the strongest event about it, cut to the neighbouring sentences for which it is that."""
        standing = [event for _, event in self.standing()]
        strongest = [next((e for e in standing if sentence in e.sentences), None) for sentence in range(len(SENTENCES))]
        owners = {}
        for event, group in itertools.groupby(range(len(SENTENCES)), strongest.__getitem__):
            if event and (run := range(min(group := list(group)), max(group) + 1)):
                spans = frozenset(span for span in event.spans if span[0] // WIDTH in run)
                item = event.item if self.home[event.item] in run else self.item_at(run[0])
                breaks = frozenset(at for at in range(run[0] * WIDTH + 1, run.stop * WIDTH) if self.starts_at(at))
                owners |= dict.fromkeys(run, event._replace(item=item, sentences=run, spans=spans, breaks=breaks))
        return owners

    def starts_at(self, at):
        """The strongest event that has mended the break there decides, and a settlement hides all weaker ones."""
        is_unmended = at % WIDTH == 0
        for _, event in self.standing():
            if event.sentences[0] * WIDTH < at < event.sentences.stop * WIDTH:
                is_mended = (at in event.breaks) != is_unmended or (at in event.breaks) != (at in event.shown_breaks)
                if is_mended or event.status == "settled":
                    return at in event.breaks
        return is_unmended

    def item_at(self, sentence):
        return next((item for item, home in self.home.items() if home == sentence), -1)

    def is_closed(self, sentence):
        event = self.labels().get(sentence)
        item = event.item if event else self.item_at(sentence)
        about_it = {e.user for _, e in self.standing() if self.home.get(item, sentence) in e.sentences}
        people = about_it | {e.user for e in self.finished(item)}
        return (event and event.status == "settled") or len(people) >= self.wanted

    def is_a_leads_correction(self, item):
        """Whether the lead has settled the item before, or has not been asked to label what others have begun."""
        statuses = {event.status for event in self.events if (event.item, event.user) == (item, "lead")}
        is_annotator = statuses or ("lead", item) in self.handed_out
        return "settled" in statuses or (any(event.item == item for event in self.events) and not is_annotator)

    def people(self):
        counts = Counter()
        for user, item in {(e.user, e.item) for e in self.finished()}:
            statuses = [e.status for e in self.finished(item, user)]
            counts[user, "items"] += [status for status in statuses if status != "settled"][-1:] == ["done"]
            counts[user, "skipped"] += statuses[-1] == "skip"
            counts[user, "settled"] += statuses[-1] == "settled"
        return +counts

    def overwrites(self, tab, status):
        """Whether the tab's answer would bury work that came after it was shown."""
        item, sentences = tab.view["number"], set(sentences_of(tab.view))
        holder = self.labels().get(self.home[item])
        added = sentences - set(holder.sentences if holder and holder.item == item else [self.home[item]])
        is_merged = holder and holder.item != item
        for event in self.events[tab.seen :]:
            theirs = set(event.sentences) if event.status != "draft" else set()
            if sentences & set(event.sentences) and event.user == tab.user:
                return True
            if sentences & theirs and (status == "settled" or (added & theirs and not is_merged)):
                return True
        return False


class Team:
    def __init__(self, people, site, kind, overlap, seed):
        self.people = dict(zip(NAMES, people, strict=True))
        self.site, self.kind, self.random = site, kind, Random(seed)
        self.model = Model(wanted=1 + overlap)
        self.tabs, self.sent, self.keys = [], [], map(str, itertools.count())
        self.happened = Counter()

    def step(self):
        possible = [self.work] * 8 + [self.let_leases_lapse]
        possible += [self.save_an_old_tab] * bool(self.tabs) + [self.resend] * bool(self.sent)
        self.random.choice(possible)()

    def work(self):
        """Somebody gets an item, perhaps joins it, edits it, and sends it now or leaves the tab open."""
        random = self.random
        user = random.choice(NAMES)
        view = self.fetch(user, random)
        if view is None:
            return
        if random.random() < 0.35:
            view = self.joined(user, view, random.choice([-1, 1])) or view
        starts = [start for start, _ in view["tokens"]]
        words = random.sample(view["tokens"], 2)
        status = random.choice(["done"] * 5 + ["skip", "draft"] + ["settled"] * 2 * (user == "lead"))
        body = {name: view[name] for name in ("start", "end", "revision", "types", "type_ids")}
        body |= {"key": next(self.keys), "status": status, "keeps_labels": status == "skip"}
        body["spans"] = [{"start": start, "end": end, "label": random.choice("XY")} for start, end in words]
        body["breaks"] = sorted(set(view["breaks"]) ^ set(random.sample(starts[1:], random.choice([0, 1]))))
        tab = Tab(user, view, body, len(self.model.events))
        if random.random() < 0.2:
            self.tabs.append(tab)
        else:
            self.send(tab)

    def save_an_old_tab(self):
        self.send(self.tabs.pop(0))

    def resend(self):
        tab, number = self.sent.pop(self.random.randrange(len(self.sent)))
        saved = self.people[tab.user].post(f"/items/{tab.view['number']}/answers", tab.body)
        assert saved["answer"] == number
        self.note_next(tab, saved)
        self.check()
        self.happened["resend"] += 1

    def let_leases_lapse(self):
        with self.site.writing() as db:
            db.execute(update(Lease).where(Lease.expires > 0).values(expires=1))
        self.model.leases.clear()

    def fetch(self, user, random):
        person, model = self.people[user], self.model
        if random.random() < 0.5 and (view := self.note(user, person.next())):
            return view
        known = [item for item in model.home if user == "lead" or model.finished(item, user)]
        return person.get(f"/items/{random.choice(known)}") if known else None

    def note(self, user, view):
        """An item was handed out, which must have had a place left, kept drafts counted."""
        if view:
            model, item = self.model, view["number"]
            model.home.setdefault(item, sentences_of(view)[0])
            finished = {event.user for event in model.finished(item)}
            drafting = {event.user for event in model.events if event.item == item}
            leasing = {name for name, held in model.leases.items() if held == item}
            assert user not in finished
            assert len((finished | drafting | leasing) - {user}) < model.wanted
            model.leases[user] = item
            model.handed_out.add((user, item))
        return view

    def note_next(self, tab, saved):
        """After a correction, a plain project may give a later page to correct, which is not handed out."""
        view, model = saved["next"], self.model
        if view and self.kind == "plain" and not saved["is_first"] and saved["status"] != "draft":
            is_closed = model.is_closed(sentences_of(view)[0])
            if model.finished(view["number"], tab.user) or (tab.user == "lead" and is_closed):
                assert view["start"] > tab.view["start"]
                return
        self.note(tab.user, view)

    def joined(self, user, view, step):
        """The joined view must show an annotator's own labels and breaks for the neighbour, or else those that hold."""
        person, query = self.people[user], {"start": max(view["start"] + min(step, 0) * 2, 0)}
        query["end"] = view["end"] + max(step, 0) * 2
        response = person.client.get(f"{person.base}/items/{view['number']}", params=query, headers=person.headers)
        assert response.status_code in (200, 409), response.text
        if response.status_code == 409:
            return None
        wider, labels = response.json(), self.model.labels()
        holder = labels.get(self.model.home[view["number"]])
        if holder and holder.item != view["number"]:
            return None
        for sentence in (set(sentences_of(wider)) - set(sentences_of(view))) & labels.keys():
            expected = labels[sentence]
            statuses = [e.status for e in self.model.events if (e.user, e.item) == (user, view["number"])]
            is_given = (user, view["number"]) in self.model.handed_out and not wider["settles"]
            is_annotator = statuses[-1] != "settled" if statuses else is_given
            if is_annotator and expected.status != "settled":
                expected = self.model.opinion(user, sentence, expected.sentences) or expected
            here = range(sentence * WIDTH, (sentence + 1) * WIDTH)
            assert {span for span in expected.spans if span[0] in here} == {
                span for span in spans_of(wider, wider["start"]) if span[0] in here
            }
            assert {at for at in expected.breaks if at in here} <= {at + wider["start"] for at in wider["breaks"]}
        return wider

    def send(self, tab):
        model, person, item = self.model, self.people[tab.user], tab.view["number"]
        is_fresh, status = tab.seen == len(model.events), tab.body["status"]
        response = person.client.post(f"{person.base}/items/{item}/answers", json=tab.body, headers=person.headers)
        if response.status_code == 409:
            is_join = len(sentences_of(tab.view)) > 1
            assert not is_fresh or is_join or (status == "draft" and model.finished(item, tab.user)), response.text
            self.happened["conflict"] += not is_fresh
        else:
            assert response.status_code == 200, response.text
            saved, shift = response.json(), tab.view["start"]
            if tab.user != "lead" or status != "done":
                assert saved["status"] == status
            elif model.is_a_leads_correction(item):
                assert saved["status"] == "settled"
                self.happened["a lead's correction"] += 1
            assert not model.overwrites(tab, saved["status"])
            breaks = frozenset(at + shift for at in tab.body["breaks"])
            spans, shown = spans_of(tab.body, shift), frozenset(at + shift for at in tab.view["breaks"])
            event = Event(tab.user, item, saved["status"], sentences_of(tab.view), spans, breaks, shown)
            model.events.append(event)
            if model.leases.get(tab.user) == item and status != "draft":
                del model.leases[tab.user]
            self.note_next(tab, saved)
            self.sent.append((tab, saved["answer"]))
            self.happened[saved["status"], len(event.sentences) > 1] += 1
        self.check()

    def check(self):
        lead, labels = self.people["lead"], self.model.labels()
        spans = {span for event in labels.values() for span in event.spans}
        status = lead.get("/status")
        counted = {
            (row["user"], name): row[name] for row in status["people"] for name in ("items", "skipped", "settled")
        }
        assert +Counter(counted) == self.model.people()
        assert (status["labelled"]["sentences"], status["labelled"]["tokens"]) == (len(labels), 4 * len(labels))
        assert +Counter(status["spans"]) == Counter(label for _, _, label in spans)

        if not labels or (self.kind == "plain" and not all(map(self.model.is_closed, range(len(SENTENCES))))):
            lead.get("/export", status=409)
            return
        exported = [(record, record.get("start", 0)) for record in lead.exported()]
        assert {span for record, start in exported for span in spans_of(record, start)} == spans
        starts = {at for event in labels.values() for at in (event.sentences[0] * WIDTH, *event.breaks)}
        if self.kind == "plain":
            starts |= {sentence * WIDTH for sentence in range(len(SENTENCES)) if sentence not in labels}
        found = [start + r["tokens"][token][0] for r, start in exported for token in r.get("sentences", [0])]
        assert found == sorted(starts)
        self.happened["export"] += 1


@sqlite_only
@pytest.mark.parametrize("kind", ["active", "plain"])
def test_the_export_and_the_counts_are_the_models(kind, project, site, monkeypatch):
    monkeypatch.setattr("alner.server.work.items._PAGE", 1)
    happened = Counter()
    for seed in SEEDS:
        overlap = seed % 2
        team = Team(project([TEXT], kind, name=f"p{seed}", overlap=overlap, audit_size=0), site, kind, overlap, seed)
        for _ in range(STEPS):
            team.step()
        happened += team.happened
    joins = {("done", True), ("settled", True)}
    assert happened.keys() >= {"conflict", "resend", "export", "a lead's correction", ("skip", False), *joins}
