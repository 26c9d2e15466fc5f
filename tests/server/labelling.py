"""A few labelled sentences, for the tests of searching and repairing."""

TEXTS = ["Ann saw Oslo.", "OSLO is cold, said Ann.", "New Oslo is big.", "Osloer like Oslo.", "It rained."]


def label(person, marks, **fields):
    """`marks` has each text's spans, or None for a skip."""
    items = {}
    while len(items) < len(marks):
        item = person.next()
        spans = marks[item["text"]]
        person.answer(item, *(spans or ()), state="skip" if spans is None else "done", **fields)
        items[item["text"]] = item
    return items


def found(person, **query):
    return [(hit["text"], hit["type"]) for hit in person.get("/search", **query)["hits"]]


def without_stamps(records):
    """An export's records without the reading of the clock that each carries."""
    return [record | {"alner_provenance": record.get("alner_provenance", {}) | {"export": ""}} for record in records]
