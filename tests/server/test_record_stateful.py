"""Answers, joins, edits, uploads, links, resets and undos in any order. After each, the server's export must be what a
learner makes of the events that are not undone, and the stored projection what is rebuilt from the record."""

import itertools
from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest
from sqlalchemy import delete, select, update

from alner import ActiveLearner, Answer
from alner.server.store import projection
from alner.server.store.tables import Item, LabelledPassage, Project, Retracted
from alner.taggers import FeatureCRF
from tests.server.linking import LabelStudio

pytestmark = pytest.mark.slow

SENTENCES = ["Ann flew home.", "Bob came late.", "Eve sang well.", "Joe left soon.", "Mia rode away."]
DOCUMENTS = [" ".join(SENTENCES[:3]), *SENTENCES[3:]]
WORDS = [(0, 3), (4, 8), (9, 13)]
STEPS = 70


class World:
    """The server, beside a plain list of what was done. A span is a sentence, a word's place in it, and a type."""

    def __init__(self, people, site, seed):
        self.lead, *annotators = people
        self.annotators = dict(zip("ab", annotators, strict=True))
        self.site, self.random = site, Random(seed)
        self.tool, self.annotations = LabelStudio(self.lead, ["X"]), itertools.count(1)
        self.events, self.undone, self.known, self.linked = [], set(), [], {}
        self.happened = Counter()

    def step(self):
        steps = [self.answer] * 7 + [self.undo] * 4 + [self.relabel, self.edit_export, self.upload, self.link] * 2
        step = self.random.choice([*steps, self.settle, self.withdraw, self.merge, self.reset])
        self.happened[step.__name__] += bool(step())
        self.check()

    def note(self, kind, change=None, **fields):
        self.events.append(SimpleNamespace(kind=kind, change=change, **fields))
        return True

    def attempt(self, person, method, path, **options):
        response = person.client.request(method, person.base + path, headers=person.headers, **options)
        assert response.status_code in (200, 404, 409), response.text
        return response.json() if response.is_success and path != "/export" else None

    def answer(self):
        user = self.random.choice("ab")
        person, own = self.annotators[user], [item for name, item in self.known if name == user]
        view = person.next() if not own or self.random.random() < 0.6 else None
        if not (view := view or (own and self.attempt(person, "GET", f"/items/{self.random.choice(own)}"))):
            return False
        self.known.append((user, view["number"]))
        if self.random.random() < 0.3:
            wider = {"start": view["start"], "end": view["end"] + 2}
            view = self.attempt(person, "GET", f"/items/{view['number']}", params=wider) or view
        return self.send(user, person, view, "done")

    def settle(self):
        view = self.known and self.attempt(self.lead, "GET", f"/items/{self.random.choice(self.known)[1]}")
        return view and self.send("lead", self.lead, view, "settled")

    def send(self, user, person, view, status):
        random = self.random
        sentences = [place for place, text in enumerate(SENTENCES) if text in view["text"]]
        types = random.sample(view["types"], random.choice([1, len(view["types"])]))
        is_partial = status == "done" and not view["is_joined"] and random.random() < 0.3
        words = [0] if is_partial else range(len(WORDS))
        with self.site.writing() as db:
            asked = [[view["start"], view["start"] + 3]] if is_partial else None
            db.execute(update(Item).filter_by(project_id=person.project_id, number=view["number"]).values(asked=asked))
        spans = {(sentence, random.choice(words), random.choice(types)) for sentence in sentences}
        body = {
            "start": view["start"],
            "end": view["end"],
            "status": status,
            "types": types,
            "key": str(random.random()),
        }
        body["spans"] = [self.written(span, view["text"]) for span in spans]
        if not self.attempt(person, "POST", f"/items/{view['number']}/answers", json=body):
            return False
        self.happened.update(join=len(sentences) > 1, partial=is_partial)
        scope = {(sentence, word): set(types) for sentence in sentences for word in words}
        return self.note("said", user=user, item=view["number"], status=status, scope=scope, spans=spans)

    def written(self, span, text):
        shift = text.index(SENTENCES[span[0]])
        return {"start": WORDS[span[1]][0] + shift, "end": WORDS[span[1]][1] + shift, "label": span[2]}

    def relabel(self):
        if not (spans := sorted(self.exported())):
            return False
        sentence, word, label = old = self.random.choice(spans)
        new = self.random.choice([None, *self.lead.get("")["types"]])
        hits = self.lead.get("/search", text=SENTENCES[sentence][slice(*WORDS[word])], type=label)["hits"]
        done = self.lead.post("/changes/relabel", {"action": "retype" if new else "remove", "type": new, "hits": hits})
        beside = {span[:2] for span in spans if span != old}
        added = {(sentence, word, new)} if new else set()
        return done["change"] and self.note("edit", done["change"], removed={old}, added=added, beside=beside)

    def edit_export(self):
        records, spans = self.records(), self.exported()
        if not (records := [record for record in records if "source" not in record["alner_provenance"]]):
            return False
        record = self.random.choice(records)
        sentence = next(place for place, text in enumerate(SENTENCES) if text in record["text"])
        new = (sentence, self.random.randrange(len(WORDS)), self.lead.get("")["types"][0])
        if any(span[:2] == new[:2] for span in spans):
            return False
        done = self.lead.upload([record | {"spans": [*record["spans"], self.written(new, record["text"])]}])
        assert (done["updated"], done["conflicts"]) == (1, 0)
        return self.note("edit", done["change"], removed=set(), added={new}, beside=set())

    def upload(self):
        sentence, label = self.random.randrange(len(SENTENCES)), self.lead.get("")["types"][0]
        span = (sentence, self.random.randrange(len(WORDS)), label)
        done = self.lead.upload([{"text": SENTENCES[sentence], "spans": [self.written(span, SENTENCES[sentence])]}])
        scope = {(sentence, word): {label} for word in range(len(WORDS))}
        return done["labelled"] and self.note(
            "said", done["change"], user="", item=0, status="done", scope=scope, spans={span}
        )

    def link(self):
        """Each annotation is by a person of its own. It is sent, or deleted if there is one."""
        sentence = self.random.choice([3, 4])
        if number := self.linked.pop(sentence, None):
            self.tool.delete(number)
            return self.note("withdrawal", of=[e for e in self.events if getattr(e, "user", "") == f"tool {number}"])
        number = self.linked[sentence] = next(self.annotations)
        self.tool.annotate(number, SENTENCES[sentence], (*WORDS[1], "X"), by=number, task=sentence)
        item = self.lead.get("/search", find="items", text=SENTENCES[sentence])["hits"][0]["item"]
        scope = {(sentence, word): {"X"} for word in range(len(WORDS))}
        return self.note(
            "said", user=f"tool {number}", item=item, status="done", scope=scope, spans={(sentence, 1, "X")}
        )

    def withdraw(self):
        user = self.random.choice("ab")
        theirs = [event for event in self.counting() if event.user == user]
        done = self.attempt(self.lead, "POST", "/changes/withdraw", json={"annotator": user})
        assert bool(done) == bool(theirs)
        return done and self.note("withdrawal", done["change"], of=theirs)

    def merge(self):
        if "Z" not in self.lead.get("")["types"]:
            return False
        into = self.random.choice(["Y", None])
        return self.note(
            "merge", self.lead.post("/changes/remove-type", {"name": "Z", "into": into})["change"], into=into
        )

    def reset(self):
        self.lead.post("/reset", status=204)
        return self.note("reset", self.lead.get("/changes")[0]["number"])

    def undo(self):
        own = {event.change for event in self.events}
        if not (listed := [each for each in self.lead.get("/changes", with_undone=True) if each["number"] in own]):
            return False
        change = self.random.choice(listed)
        self.lead.post("/changes/undo", {"change": change["undone_by"] or change["number"]})
        self.undone ^= {change["number"]}
        self.happened["redo"] += bool(change["undone_by"])
        return True

    def in_force(self):
        return [event for event in self.events if event.change not in self.undone]

    def counting(self):
        """The answers that are neither undone, withdrawn nor set aside by a reset."""
        events = self.in_force()
        withdrawn = {id(each) for event in events if event.kind == "withdrawal" for each in event.of}
        reset_at = max((event.change for event in events if event.kind == "reset"), default=0)
        said = [event for event in events if event.kind == "said" and id(event) not in withdrawn]
        return [event for event in said if not event.user or event.item > reset_at]

    def as_edited(self):
        """Copies of those answers, with the edits and the merges that are in force."""
        counting, answers, merges = set(map(id, self.counting())), [], []
        for event in self.in_force():
            if id(event) in counting:
                answers.append(SimpleNamespace(**vars(event) | {"scope": dict(event.scope)}))
            for answer in answers if event.kind == "edit" else ():
                self.apply(event, answer, merges)
            merges += [event.into] if event.kind == "merge" else []
            for answer in answers if merges else ():
                answer.spans = self.merged(answer.spans, merges)
                answer.scope = {
                    at: {merges[0] if t == "Z" else t for t in types} - {None} for at, types in answer.scope.items()
                }
        return answers

    def merged(self, spans, merges):
        renamed = {(*span[:2], merges[0] if merges and span[2] == "Z" else span[2]) for span in spans}
        return {span for span in renamed if span[2]}

    def apply(self, edit, answer, merges):
        removed, added = (self.merged(spans, merges) for spans in (edit.removed, edit.added))
        others = {span[:2] for span in answer.spans - removed} - edit.beside
        is_inside = all((span[0], 0) in answer.scope for span in removed | added)
        if is_inside and removed <= answer.spans and not any(span[:2] in others for span in added):
            answer.spans = answer.spans - removed | added
            types = set.intersection(*answer.scope.values()) | {span[2] for span in removed | added}
            for span in removed | added:
                answer.scope[span[:2]] = answer.scope.get(span[:2], set()) | types

    def learners_labels(self):
        """A learner has no joins, so it gets the answers about more text later. It gets each word's scope apart."""
        learner = ActiveLearner(SENTENCES, tagger=FeatureCRF("en"))
        latest = {(answer.user, answer.item or id(answer)): place for place, answer in enumerate(self.as_edited())}
        answers = [
            answer for place, answer in enumerate(self.as_edited()) if place in latest.values() or not answer.user
        ]
        answers.sort(key=lambda answer: len({sentence for sentence, _ in answer.scope}))
        for number, answer in enumerate(answers):
            for (sentence, word), types in answer.scope.items():
                spans = [(*WORDS[word], span[2]) for span in answer.spans if span[:2] == (sentence, word)]
                options = {"asked": [WORDS[word]], "types": types, "settles": answer.status == "settled"}
                learner.teach([Answer(learner.pool[sentence].id, spans, str(number), **options)])
        return self.spans_of((each.text, each.spans) for each in learner.labelled().documents)

    def records(self):
        has_labels = self.lead.get("/status")["labelled"]["sentences"]
        return self.lead.exported() if has_labels else []

    def exported(self):
        return self.spans_of(
            (r["text"], [(s["start"], s["end"], s["label"]) for s in r["spans"]]) for r in self.records()
        )

    def spans_of(self, labelled):
        places = {SENTENCES[s][slice(*extent)]: (s, w) for s in range(len(SENTENCES)) for w, extent in enumerate(WORDS)}
        return {(*places[text[start:end]], label) for text, spans in labelled for start, end, label in spans}

    def check(self):
        assert self.exported() == self.learners_labels()
        with self.site.changing(self.lead.project_id) as (db, project):
            stored = self.projection(db, project)
            for table in (LabelledPassage, Retracted):
                db.execute(delete(table).filter_by(project_id=project.id))
            projection.conclude_documents(db, project, range(project.rows), 0)
            assert self.projection(db, project) == stored
            extents = sorted(db.execute(select(Item.row, Item.end_row).filter_by(project_id=project.id, away="")))
            assert all(one.end_row <= other.row for one, other in itertools.pairwise(extents))

    def projection(self, db, project: Project):
        tables = (table.__table__ for table in (LabelledPassage, Retracted, Item))
        return [db.execute(select(t).filter_by(project_id=project.id).order_by(*t.primary_key)).all() for t in tables]


def test_the_server_and_the_learner_agree_whatever_is_done_and_undone(project, site):
    happened = Counter()
    for seed in range(6 if site.is_sqlite else 2):
        people = project(DOCUMENTS, types=("X", "Y", "Z"), name=f"p{seed}", overlap=0.5, audit_size=0)
        world = World(people, site, seed)
        for _ in range(STEPS):
            world.step()
        happened += world.happened
    steps = {"answer", "join", "partial", "settle", "relabel", "edit_export", "upload", "link", "withdraw", "merge"}
    assert happened.keys() >= {*steps, "reset", "undo", "redo"}
