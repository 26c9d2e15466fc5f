"""Projects in which people have done everything at random, and what a user sees as their changes are undone in turn."""

import json
from random import Random

from tests.release import viewing
from tests.release.viewing import Caller

SEEDS = range(4)

_NAMES = ["Ann", "Bob", "Eve", "Joe", "Mia", "Tom"]
_STEPS = 60


def make_project(client, seed, has_changes):
    """Return its id. Without `has_changes`, it has only answers, new types and a reset, which every release knows."""
    tangle = _Tangle(client, seed)
    steps = [tangle.answer] * 12 + [tangle.add_type]
    if has_changes:
        steps += [tangle.join] * 4 + [tangle.relabel] * 2
        steps += [tangle.settle, tangle.withdraw, tangle.merge_type, tangle.edit_export, tangle.undo]
    for step in range(_STEPS):
        tangle.random.choice(steps)()
        if step == 15 and seed >= 2:
            tangle.call("lead", "POST", "/reset")
            tangle.known.clear()
    if has_changes and seed % 2:
        tangle.call("lead", "POST", "/changes/take-out", {"upload": 2})
    return tangle.id


def as_changes_are_undone(client, project_id, has_changes):
    """The export, the counts and the agreement of a project: as it is, and after each undo."""
    lead, path = Caller(client, "lead"), f"/projects/{project_id}"
    views = [_view(lead, project_id)]
    for _ in lead("GET", f"{path}/changes") if has_changes else ():
        lead("POST", f"{path}/changes/undo", {})
        views.append(_view(lead, project_id))
    return views


def _view(lead, project_id):
    path = f"/projects/{project_id}"
    status, agreement = lead("GET", f"{path}/status"), lead("GET", f"{path}/agreement")
    records = map(json.loads, lead("GET", f"{path}/export").splitlines())
    shown = ("id", "spans", "unlabelled", "sentences")
    return {
        "export": [{name: record.get(name) for name in shown} for record in records],
        "counts": {name: status[name] for name in ("labelled", "spans")},
        "agreement": [agreement["pairs"], agreement["unsettled"]],
    }


class _Tangle:
    def __init__(self, client, seed):
        self.random = Random(seed)
        self.known = []  # who has answered which item
        self._client = client
        self._callers = {name: Caller(client, name) for name in viewing.USERS}
        settings = {"tagger": "feature_crf", "overlap": 0.6, "audit_size": 0}
        project = {"name": f"tangle {seed}", "kind": ["active", "plain"][seed == 3], "settings": settings}
        self.id = self._callers["lead"]("POST", "/projects", project | {"types": ["X", "Y", "Z"]})["id"]
        self.call("lead", "PUT", "/members", {"names": ["a", "b"]})
        self._upload([{"id": "known", "text": "Zoe met Ann.", "spans": [[0, 3, "X"], [8, 11, "Y"]]}])
        texts = (" ".join(f"{name} met Ann {n} times." for name in _NAMES[:4]) for n in range(6))
        self._upload([{"id": f"text {n}", "text": text} for n, text in enumerate(texts)])

    def call(self, user, method, path, body=None, **options):
        """None if the server refuses it, which is no fault of a random step."""
        try:
            return self._callers[user](method, f"/projects/{self.id}{path}", body, **options)
        except AssertionError:
            return None

    def answer(self, widen=0):
        user = self.random.choice("ab")
        own = [number for name, number in self.known if name == user]
        if own and self.random.random() < 0.25:
            item = self.call(user, "GET", f"/items/{self.random.choice(own)}")
        else:
            item = self.call(user, "POST", "/next")["next"]
        if item and widen:
            wider = {"start": item["start"], "end": item["end"] + widen}
            item = self.call(user, "GET", f"/items/{item['number']}", params=wider)
        if item:
            self._send(user, item, self.random.choice(["done"] * 8 + ["skip"]))
            self.known.append((user, item["number"]))

    def join(self):
        self.answer(widen=2)

    def settle(self):
        if self.known and (item := self.call("lead", "GET", f"/items/{self.random.choice(self.known)[1]}")):
            self._send("lead", item, "settled")

    def add_type(self):
        self.call("lead", "POST", "/types", {"name": f"New{self.random.randrange(100)}"})

    def relabel(self):
        action = self.random.choice(["retype", "remove", "mark"])
        query = {"text": self.random.choice(_NAMES[:4]), "find": "unmarked" if action == "mark" else "spans"}
        hits = self.call("lead", "GET", "/search", params=query)["hits"]
        to = None if action == "remove" else self.random.choice(self._types())
        self.call("lead", "POST", "/changes/relabel", {"action": action, "type": to, "hits": hits})

    def withdraw(self):
        if self.random.random() < 0.4:
            self.call("lead", "POST", "/changes/withdraw", {"annotator": self.random.choice("ab")})

    def merge_type(self):
        if len(types := self._types()) > 2:
            name, into = self.random.sample(types, 2)
            self.call("lead", "POST", "/changes/remove-type", {"name": name, "into": self.random.choice([into, None])})

    def edit_export(self):
        record = json.loads(self.random.choice(self.call("lead", "GET", "/export").splitlines()))
        self._upload([record | {"spans": [{"start": 4, "end": 7, "label": self._types()[0]}]}])

    def undo(self):
        self.call("lead", "POST", "/changes/undo", {})

    def _types(self):
        return self.call("lead", "GET", "")["types"]

    def _upload(self, records):
        self.call("lead", "POST", "/uploads", files={"files": ("texts.jsonl", "\n".join(map(json.dumps, records)))})

    def _send(self, user, item, status):
        random = self.random
        types = random.sample(item["types"], random.choice([1, len(item["types"])]))
        words = random.sample(item["tokens"], 2) * (status != "skip")
        body = {"start": item["start"], "end": item["end"], "status": status, "types": types, "seconds": 3}
        body["spans"] = [{"start": start, "end": end, "label": random.choice(types)} for start, end in words]
        if random.random() < 0.2:
            body["breaks"] = [item["tokens"][2][0]]
        self.call(user, "POST", f"/items/{item['number']}/answers", body)
