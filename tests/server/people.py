import copy
import json

PASSWORD = "a long password"


class Person:
    """Somebody at the API, with a bearer token. Each call checks its status."""

    def __init__(self, client, name):
        self.client, self.base = client, "/api"
        token = client.post("/api/login", json={"name": name, "password": PASSWORD}).json()["token"]
        self.headers = {"Authorization": f"Bearer {token}"}
        client.cookies.clear()

    def at(self, project_id):
        other = copy.copy(self)
        other.project_id, other.base = project_id, f"/api/projects/{project_id}"
        return other

    def raw(self, method, path, status=200, **options):
        response = self.client.request(method, self.base + path, headers=self.headers, **options)
        assert response.status_code == status, response.text
        return response

    def send(self, method, path, body=None, status=200, **options):
        response = self.raw(method, path, status, json=body, **options)
        return None if status == 204 else response.json()["detail"] if status >= 400 else response.json()

    def get(self, path, status=200, **query):
        return self.send("GET", path, status=status, params=query)

    def post(self, path, body=None, status=200):
        return self.send("POST", path, body, status)

    def upload(self, files, path="/uploads", status=200, **query):
        """A list is of texts or records, and a dictionary of files by name."""
        if isinstance(files, list):
            records = ({"text": each} if isinstance(each, str) else each for each in files)
            files = {"texts.jsonl": "\n".join(map(json.dumps, records))}
        return self.send("POST", path, status=status, files=[("files", pair) for pair in files.items()], params=query)

    def next(self):
        return self.post("/next")["next"]

    def answer(self, item, *marked, status=200, **fields):
        """Each span as its text, or as its text and type. `state` is the answer's status."""
        pairs = [(each, "X") if isinstance(each, str) else each for each in marked]
        spans = [
            {"start": (at := item["text"].index(text)), "end": at + len(text), "label": label} for text, label in pairs
        ]
        body = {"spans": spans, "status": fields.pop("state", "done"), **fields}
        return self.post(f"/items/{item['number']}/answers", body, status)

    def answer_from(self, gold, count):
        """`gold` has each text's spans. Gives the items."""
        items = [self.next()]
        while items[-1] and len(items) <= count:
            spans = [span._asdict() for span in gold[items[-1]["text"]]]
            items.append(self.post(f"/items/{items[-1]['number']}/answers", {"spans": spans, "seconds": 3})["next"])
        return items[:-1]

    def exported(self):
        return [json.loads(line) for line in self.raw("GET", "/export").text.splitlines()]

    def labels(self):
        return {
            r["text"]: [(r["text"][s["start"] : s["end"]], s["label"]) for s in r["spans"]] for r in self.exported()
        }
