"""Label Studio's labelling configuration: which control marks spans in which field of a task."""

import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from alner.errors import AlnerError

_EXAMPLE = '<Labels name="label" toName="text"> with a <Label> for each type, and <Text name="text" value="$text"/>'


class Control(NamedTuple):
    """The first `<Text>` of a configuration in which spans are marked, with all of its `<Labels>`."""

    to_name: str
    field: str
    """Of a task's `data`. It may be a path such as `doc.pages[0].text`."""
    labels: dict[str, str]
    """Each type's name, by the value that a result has for it."""
    owners: dict[str, str]
    """The name of the `<Labels>` that has each value."""

    def text_in(self, data: dict[str, Any]) -> object:
        """What a task's `data` has in the field, or None. Plain text that was imported is under `$undefined$`."""
        if self.field in data:
            return data[self.field]
        found: object = data
        for step in re.findall(r"[^.\[\]]+", self.field):
            if isinstance(found, list):
                found = {str(place): each for place, each in enumerate(found)}
            found = found.get(step) if isinstance(found, dict) else None
        return data.get("$undefined$") if found is None else found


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
