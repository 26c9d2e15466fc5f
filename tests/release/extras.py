"""Hints, bulk changes, roles, links and production models: how a release stores them, and what a user sees of them.

The first release has none of these, and imports this module too. So what it lacks is imported where it is used.
"""

import json

from alner import ActiveLearner, Corpus, load_model
from alner.taggers import FeatureCRF
from tests.release import viewing
from tests.release.viewing import Caller

KINDS = ("default", "fast")
LINKED_TEXT = "Zoë saw Köln."

_TERMS = {"Old Mill": "Place", "/[A-Z]{2}-[0-9]+/": "Gear"}
_WITH_TERMS = ["We met at the old mill.", "It was the XR-7."]
_CONFIG = '<View><Labels name="ner" toName="t"><Label value="Place"/></Labels><Text name="t" value="$body"/></View>'


def new_learner(pool):
    from alner.hints import Terms

    return ActiveLearner(pool, pool.types, seed=3, tagger=FeatureCRF(), hints=[Terms(_TERMS)])


def make_learner(folder, pool, test):
    """Save a learner that has a list with a name and a pattern, and its model."""
    learner = new_learner(pool)
    learner.teach(viewing.gold_answers(learner.propose(25), pool))
    learner.fit()
    learner.save(folder / "state")
    learner.tagger.save(folder / "model")
    return {"learner": viewing.of_learner(learner, test), "model": of_hinted(load_model(folder / "model"), test)}


def of_hinted(model, test):
    (terms,) = model.hints
    matches = [[each.span for each in found] for found in terms.find_spans(Corpus.from_texts(_WITH_TERMS))]
    return viewing.of_model(model, test) | {"matches": viewing.plain(matches)}


def spans_of(model):
    return viewing.plain(model.spans(viewing.demo_splits()[1]))


def make_project(client, site, team, work, folder):
    """Give a team's project one of each, and write its backup and its production models into the folder."""
    from alner.server.worker import final_fits

    def train(kind):
        team.call("lead", "POST", f"/final-models/{kind}/fit")
        final_fits.run(site, final_fits.FinalFits(site, "worker").take())
        (folder / f"{kind}.zip").write_bytes(team.call("lead", "GET", f"/final-models/{kind}"))

    def retype(former, new):
        hits = team.call("lead", "GET", "/search", params={"type": former})["hits"]
        team.call("lead", "POST", "/changes/relabel", {"action": "retype", "type": new, "hits": hits[:3]})

    team.call("lead", "PATCH", "", {"roles": {"b": "lead"}})
    terms = "term,type\n" + "".join(f"{term},{name}\n" for term, name in _TERMS.items())
    team.call("lead", "POST", "/hints/terms", files={"files": ("terms.csv", terms)})
    texts = [team.answer("a", team.next("a"))["text"] for _ in range(6)]
    predictions = "\n".join(json.dumps({"text": text, "spans": team.spans_in(text)}) for text in texts)
    team.call("lead", "POST", "/hints/predictions", files={"files": ("other.jsonl", predictions)})
    link = team.call("lead", "POST", "/links/label-studio")["path"]
    _annotate_in_label_studio(client, link)
    train("default")
    retype("Species", "Gear")
    team.call("lead", "POST", "/changes/undo", {})
    before_the_change = viewing.exported(team.callers["lead"], team.id)
    retype("Place", "Species")
    train("fast")
    work()
    (folder / "extras.zip").write_bytes(team.call("lead", "GET", "/backup"))
    return {
        "project_id": team.id,
        "view": of_project(client, team.id),
        "before_the_change": before_the_change,
        "link": link,
        "links": team.call("lead", "GET", "/links"),
        "kinds": team.call("lead", "GET", "/final-models")["kinds"],
        "spans": {kind: spans_of(load_model(folder / f"{kind}.zip")) for kind in KINDS},
    }


def of_project(client, project_id):
    """What both a database and a backup hold."""
    lead, path = Caller(client, "lead"), f"/projects/{project_id}"
    hints = lead("GET", f"{path}/hints")["hints"]
    return viewing.of_project(client, project_id, items=[], texts=None) | {
        "roles": lead("GET", path)["roles"],
        "hints": [{name: hint[name] for name in ("number", "name", "kind", "types")} for hint in hints],
        "changes": lead("GET", f"{path}/changes"),
    }


def tell_link(client, link, **event):
    """Call a link's webhook as Label Studio does."""
    project = {"id": 1, "label_config": _CONFIG, "created_at": "2026-01-01T00:00:00Z"}
    response = client.post(f"{link}/webhook", json={"project": project, **event})
    assert response.is_success, response.text


def _annotate_in_label_studio(client, link):
    value = {"start": 8, "end": 12, "text": "Köln", "labels": ["Place"]}
    result = [{"from_name": "ner", "to_name": "t", "type": "labels", "value": value}]
    annotation = {"id": 1, "task": 1, "result": result, "completed_by": 1, "updated_at": "2026-01-02T00:00:00Z"}
    task = {"id": 1, "data": {"body": LINKED_TEXT}}
    tell_link(client, link, action="ANNOTATION_CREATED", annotation=annotation, task=task)
