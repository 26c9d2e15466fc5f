"""Whatever fits the OpenAPI description, and text that only JSON can spell, gets an answer and no server error."""

import json
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis_jsonschema import from_schema

pytestmark = pytest.mark.slow

ODD_TEXTS = st.sampled_from(["\ud800", "a\0b", "", " ", "X", "a", "=1+1", "../..", "𐀀" * 101])
ODD_NUMBERS = st.sampled_from([-1, 0, 1, 3, 2**31, 2**63, 10**30])
FILES = st.sampled_from([b"", b"Some text.", b"\xff\xfe\0", b"PK\x03\x04", b'{"text": "\\ud800"}'])
NAMES = st.sampled_from(["a.txt", "a.jsonl", "a.zip", "a.xlsx", "a.parquet", "a.gz"])


@st.composite
def made_odd(draw, value):
    """A value of the same shape, with some of its texts and numbers replaced."""
    if isinstance(value, dict):
        return {key: draw(made_odd(each)) for key, each in value.items()}
    if isinstance(value, list):
        return [draw(made_odd(each)) for each in value]
    odd = {str: ODD_TEXTS, int: ODD_NUMBERS, float: ODD_NUMBERS}.get(type(value))
    return draw(st.just(value) if odd is None else st.just(value) | odd)


def requests_for(path, operation, components, known):
    """Paths mostly name things that exist, so that the request gets past the look-up."""

    def values(schema):
        return from_schema(schema | {"components": components})

    parameters = operation.get("parameters", [])
    places = {name: st.sampled_from([known[name]] * 5 + [999]) for name in re.findall(r"{(\w+)}", path)}
    query = {each["name"]: values(each["schema"]) for each in parameters if each["in"] == "query"}
    request = {
        "url": st.fixed_dictionaries(places).map(path.format_map),
        "params": st.fixed_dictionaries({}, optional=query),
    }
    content = operation.get("requestBody", {}).get("content", {})
    if "multipart/form-data" in content:
        request["files"] = st.lists(st.tuples(st.just("files"), st.tuples(NAMES, FILES)), max_size=2)
    elif content:
        request["content"] = values(content["application/json"]["schema"]).flatmap(made_odd).map(json.dumps)
    return st.fixed_dictionaries(request)


def operations(description):
    """Those that end the login or the project come last."""
    found = [(method, path, each) for path, methods in description["paths"].items() for method, each in methods.items()]
    return sorted(found, key=lambda each: (each[1].endswith("logout"), each[0] == "delete" or "reset" in each[1]))


def test_no_request_ends_in_a_server_error(project, client):
    lead, *_ = project(["Ann saw Oslo. It rained.", "Rome was warm."])
    known = {"project_id": lead.project_id, "number": lead.next()["number"], "name": "b", "row": 0, "kind": "fast"}
    known |= {"tool": "label-studio"}
    description = client.app.openapi()
    succeeded = set()
    for method, path, operation in operations(description):

        @settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
        @given(requests_for(path, operation, description["components"], known))
        def check(method, path, request):
            kind = {"Content-Type": "application/json"} if "content" in request else {}
            response = client.request(method, headers=lead.headers | kind, **request)
            assert response.status_code < 500
            if response.is_success:
                succeeded.add((method, path))

        check(method, path)
    assert len(succeeded) > 20
