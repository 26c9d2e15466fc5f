"""Label Studio's labelling configuration: which control marks spans in which field of a task."""

from typing import NamedTuple
from xml.etree import ElementTree

from alner.errors import AlnerError

_EXAMPLE = '<Labels name="label" toName="text"> with a <Label> for each type, and <Text name="text" value="$text"/>'


class Control(NamedTuple):
    """The first `<Text>` of a configuration in which spans are marked, with all of its `<Labels>`."""

    to_name: str
    field: str
    """Of a task's `data`."""
    labels: dict[str, str]
    """Each type's name, by the value that a result has for it."""
    owners: dict[str, str]
    """The name of the `<Labels>` that has each value."""


def control_of(config: str) -> Control:
    """Raises an `AlnerError` with the remedy if the configuration marks no spans in a task's own text."""
    try:
        if "<!DOCTYPE" in config:
            raise ElementTree.ParseError
        root = ElementTree.fromstring(config)
    except (ElementTree.ParseError, ValueError):
        raise AlnerError(f"The label configuration is no plain XML. It needs {_EXAMPLE}.") from None
    texts = {each.get("name"): each for each in root.iter("Text") if each.get("value", "").startswith("$")}
    control = next((each for each in root.iter("Labels") if each.get("toName") in texts), None)
    if control is None:
        raise AlnerError(f"The label configuration marks no spans in a text. It needs {_EXAMPLE}.")
    text = texts[control.get("toName")]
    if text.get("valueType", "").lower() == "url":
        raise AlnerError("The tasks have their texts' addresses, and alner calls none. Import the texts themselves.")
    found = Control(text.attrib["name"], text.attrib["value"][1:], {}, {})
    for owner in (each for each in root.iter("Labels") if each.get("toName") == found.to_name):
        for label in owner.iter("Label"):
            if name := label.get("value", "").strip():
                found.labels[label.get("alias") or name] = name
                found.owners[label.get("alias") or name] = owner.get("name", "")
    if not found.labels:
        raise AlnerError(f"The label configuration names no type. It needs {_EXAMPLE}.")
    return found
