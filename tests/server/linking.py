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

    def predict(self, texts, annotations=()):
        tasks = [
            {"id": number, "data": {"body": text}, "annotations": [a for a in annotations if a["task"] == number]}
            for number, text in enumerate(texts, 1)
        ]
        return self.post("predict", {"tasks": tasks, "project": "1.0", "label_config": self.config})["results"]

    def annotation(self, number, text, *marked, by=1, task=1, **fields):
        """Each span as its text, as its text and type, or as a `Span`."""
        result = []
        for each in marked:
            *where, label = (each, "X") if isinstance(each, str) else each
            start, end = where if len(where) == 2 else (text.index(where[0]), text.index(where[0]) + len(where[0]))
            value = {"start": start, "end": end, "text": text[start:end], "labels": [label] if label else []}
            result.append({"from_name": "ner", "to_name": "t", "type": "labels", "value": value})
        at = datetime.fromtimestamp(next(self.clock), UTC).isoformat()
        return {"id": number, "task": task, "result": result, "completed_by": by, "updated_at": at, **fields}

    def event(self, action, status=200, **fields):
        project = {"id": 1, "label_config": self.config, "created_at": "1970-01-01T00:00:00.5Z"}
        return self.post("webhook", {"action": action, "project": project, **fields}, status)

    def send(self, text, annotation, status=200):
        task = {"id": annotation["task"], "data": {"body": text}}
        return self.event("ANNOTATION_UPDATED", status, annotation=annotation, task=task)

    def annotate(self, number, text, *marked, **fields):
        return self.send(text, self.annotation(number, text, *marked, **fields))

    def delete(self, number):
        return self.event("ANNOTATIONS_DELETED", annotations=[{"id": number}])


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

    def post(self, route, status, about=None, **fields):
        metadata = {"layer": "custom.Span", "feature": "label", "projectId": 1, "anchoringMode": "tokens"} | (
            about or {}
        )
        body = {"typeSystem": self.system.to_xml(), "metadata": metadata, **fields}
        response = self.client.post(f"{self.path}/{route}", json=body)
        assert response.status_code == status, response.text
        return response

    def train(self, *documents, status=204, **about):
        return self.post("train", status, about, documents=documents)

    def predict(self, text, **about):
        """The XMI, and its predictions."""
        xmi = self.post("predict", 200, about, document=self.document(text)).json()["document"]
        return xmi, list(cassis.load_cas_from_xmi(xmi, self.system).select("custom.Span"))
