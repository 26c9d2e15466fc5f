"""Stand-ins for Label Studio and INCEpTION, which send what those send."""

import itertools
from datetime import UTC, datetime

import cassis

CONFIG = """<View><Labels name="ner" toName="t">{}</Labels><Text name="t" value="$body"/></View>"""


class LabelStudio:
    def __init__(self, lead, types=("X", "Y")):
        self.client, self.path = lead.client, lead.post("/links/label-studio", status=201)["path"]
        self.config = CONFIG.format("".join(f'<Label value="{name}"/>' for name in types))
        self.clock = itertools.count(1_700_000_000)

    def post(self, route, body, status=200):
        response = self.client.post(f"{self.path}/{route}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def setup(self, status=200):
        return self.post("setup", {"project": "1.0", "schema": self.config, "access_token": "their-token"}, status)

    def now(self):
        return datetime.fromtimestamp(next(self.clock), UTC).isoformat()

    def predict(self, texts, annotations=(), at=None):
        """The tasks are numbered from 1. Each was last changed `at` that time, or else just now."""
        at = at or self.now()
        tasks = [
            {"id": number, "data": {"body": text}, "annotations": [a for a in annotations if a["task"] == number]}
            for number, text in enumerate(texts, 1)
        ]
        tasks = [task | {"updated_at": at} for task in tasks]
        return self.post("predict", {"tasks": tasks, "project": "1.0", "label_config": self.config})["results"]

    def annotation(self, number, text, *marked, by=1, task=1, **fields):
        """Each span as its text, as its text and type, or as a `Span`."""
        result = []
        for each in marked:
            *where, label = (each, "X") if isinstance(each, str) else each
            start, end = where if len(where) == 2 else (text.index(where[0]), text.index(where[0]) + len(where[0]))
            value = {"start": start, "end": end, "text": text[start:end], "labels": [label] if label else []}
            result.append({"from_name": "ner", "to_name": "t", "type": "labels", "value": value})
        return {"id": number, "task": task, "result": result, "completed_by": by, "updated_at": self.now(), **fields}

    def event(self, action, status=200, **fields):
        project = {"id": 1, "label_config": self.config, "created_at": "1970-01-01T00:00:00.5Z"}
        return self.post("webhook", {"action": action, "project": project, **fields}, status)

    def send(self, text, annotation, status=200):
        task = {"id": annotation["task"], "data": {"body": text}, "updated_at": annotation["updated_at"]}
        return self.event("ANNOTATION_UPDATED", status, annotation=annotation, task=task)

    def annotate(self, number, text, *marked, **fields):
        return self.send(text, self.annotation(number, text, *marked, **fields))

    def delete(self, number):
        return self.event("ANNOTATIONS_DELETED", annotations=[{"id": number}])

    def delete_tasks(self, *numbers):
        return self.event("TASKS_DELETED", tasks=[{"id": number} for number in numbers])


class Inception:
    def __init__(self, lead):
        self.client, self.path = lead.client, lead.post("/links/inception", status=201)["path"]
        self.system = cassis.TypeSystem()
        self.layer = self.system.create_type("custom.Span")
        for name, kind in {
            "label": "String",
            "label_score": "Double",
            "inception_internal_predicted": "Boolean",
        }.items():
            self.system.create_feature(self.layer, name, f"uima.cas.{kind}")

    def document(self, text, spans=(), user="a1", name=1):
        cas = cassis.Cas(self.system, sofa_string=text)
        cas.add_all(self.layer(begin=start, end=end, label=label) for start, end, label in spans)
        return {"xmi": cas.to_xmi(), "documentId": name, "userId": user}

    def body(self, about=None, **fields):
        """The metadata come last, as in INCEpTION's."""
        metadata = {"layer": "custom.Span", "feature": "label", "projectId": 1, "anchoringMode": "tokens"}
        return {"typeSystem": self.system.to_xml(), **fields, "metadata": metadata | (about or {})}

    def marked(self, text, *names, **fields):
        """A document in which the first place of each name is a span."""
        return self.document(text, [(text.index(name), text.index(name) + len(name), "X") for name in names], **fields)

    def post(self, route, status, about=None, **fields):
        response = self.client.post(f"{self.path}/{route}", json=self.body(about, **fields))
        assert response.status_code == status, response.text
        return response

    def train(self, *documents, status=204, **about):
        return self.post("train", status, about, documents=documents)

    def predict(self, text, name=1, **about):
        """The XMI, and its predictions."""
        xmi = self.post("predict", 200, about, document=self.document(text, name=name)).json()["document"]
        return xmi, list(cassis.load_cas_from_xmi(xmi, self.system).select("custom.Span"))
