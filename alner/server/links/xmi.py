"""One layer's annotations in a UIMA XMI document.

Most of a document is its tokens. dkpro-cassis makes an object of each, and so takes 20 times the document's size.
"""

import io
from collections.abc import Iterable
from xml.etree import ElementTree

_CAS, _XMI = "{http:///uima/cas.ecore}", "{http://www.omg.org/XMI}"


def read(xml: io.BytesIO, types: Iterable[str]) -> tuple[str, list[dict[str, str]]]:
    """Give a document's text, and the attributes of its annotations of these types. Offsets count UTF-16 units.

    Raises:
        ValueError: If it is no XMI with a text.
    """
    tags = {_tag(name) for name in types}
    sofa, members, found = None, {}, []
    try:
        for _, element in ElementTree.iterparse(xml):
            if element.tag in tags:
                found.append(dict(element.attrib))
            elif element.tag == f"{_CAS}Sofa" and element.get("sofaID") == "_InitialView":
                sofa = dict(element.attrib)
            elif element.tag == f"{_CAS}View":
                members[element.get("sofa")] = element.get("members", "")
            element.clear()
    except ElementTree.ParseError as error:
        raise ValueError from error
    if sofa is None:
        raise ValueError
    in_view = set(members.get(sofa.get(f"{_XMI}id"), "").split())
    return sofa.get("sofaString", ""), [each for each in found if each.get(f"{_XMI}id") in in_view]


def _tag(type_name: str) -> str:
    package, _, name = type_name.rpartition(".")
    return f"{{http:///{package.replace('.', '/') or 'uima/noNamespace'}.ecore}}{name}"
