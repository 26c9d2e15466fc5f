"""A UIMA CAS as INCEpTION exports it: XMI beside its TypeSystem.xml, the zip of those two, or JSON."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from alner.corpus import limits
from alner.corpus.alignment import complement
from alner.corpus.document import Document, Span
from alner.corpus.files import attachments, offsets
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds, is_labelled
from alner.corpus.files.source import Source
from alner.corpus.segmentation import breaks_at
from alner.storage import new_folder

_TYPES = "TypeSystem.xml"
_DKPRO = "de.tudarmstadt.ukp.dkpro.core.api"
_ENTITY = f"{_DKPRO}.ner.type.NamedEntity"
_TOKEN, _SENTENCE = (f"{_DKPRO}.segmentation.type.{name}" for name in ("Token", "Sentence"))
_RELATION = "webanno.custom.Relation"
_FIELDS = {"identifier": "concept", "note": "note"}  # by feature
_FEATURE = re.compile(r"(?!(?:begin|end|sofa|type|self|value|get|set|identifier|note|xmiID)$)[A-Za-z][A-Za-z0-9_]*")
_BUILT_IN = ("de.tudarmstadt.", "org.dkpro.", "uima.", "org.apache.uima.")
_NO_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Uima(Format):
    name, suffixes = "uima", (".xmi", ".zip")
    holds = Holds.NESTING | Holds.WHITE_SPACE | Holds.TOKENS | Holds.IDS | Holds.ATTRIBUTES | Holds.RELATIONS
    hides_unopened = True

    def recognises(self, source: Source) -> bool:
        is_json = source.start.startswith(('{"%TYPES"', '{"%FEATURE_STRUCTURES"', '{"%HEADER"', '{"%VIEWS"'))
        return source.suffix in self.suffixes or is_json or bool(re.match(r"(<\?xml[^>]*>)?<xmi:XMI", source.start))

    def is_companion(self, path: Path) -> bool:
        return path.name.lower() == _TYPES.lower()

    def read(self, source: Source) -> Iterator[Document]:
        content, types = _unpacked(source) if source.suffix == ".zip" else (source.text(limits.RECORD), None)
        cas = _cas(source, content, types or next(map(Path.read_bytes, _beside(source.path)), None))
        with source.at(None):
            text = offsets.checked_text(cas.sofa_string)
        layer, feature = _layer(source, cas)
        for kind in (kind.name for kind in cas.typesystem.get_types() if "custom." in kind.name and kind.name != layer):
            is_bare = not any(
                each.rangeType.name == "uima.cas.String" for each in cas.typesystem.get_type(kind).all_features
            )
            if is_bare and not source.options.tag_column:
                source.miss(
                    f"{{}} spans of the layer {kind} have no label, and are not read.", len(list(cas.select(kind)))
                )
        spans: dict[Span, dict[str, Any]] = {}
        by_id: dict[int, Span] = {}
        untyped = []
        for mention in _select(cas, layer):
            label = mention.get(feature)
            try:
                span = offsets.span_at(text, mention.begin, mention.end, label or "?")
            except ValueError as error:
                raise source.error(str(error), _line_of(mention, content)) from None
            if label:
                spans[span] = _further_features(mention, feature)
                by_id[mention.xmiID] = span
            else:
                untyped.append(span[:2])
        source.miss("{} spans have no type, and their text is left unlabelled.", len(untyped))
        words, sentences = _select(cas, _TOKEN), _select(cas, _SENTENCE)
        with source.at(None):
            tokens = offsets.ranges([[w.begin, w.end] for w in words], len(text), "Token") if words else None
            breaks = None if tokens is None or not sentences else breaks_at(tokens, [s.begin for s in sentences])
            gaps, name = complement(complement(untyped, len(text)), len(text)), unquote(source.name)
            options: dict[str, Any] = {"unlabelled": gaps, "tokens": tokens, "breaks": breaks}
            relations = attachments.relations_between(source, by_id, _relations(cas))
            document = offsets.document(source, 1, name, text, spans, relations=relations, **options)
        yield document

    def write(self, output: Output) -> None:
        """A folder with a file of XMI for each document, whose spans are INCEpTION's built-in named entities."""
        import cassis

        system = cassis.TypeSystem()
        for name in (_TOKEN, _SENTENCE):
            system.create_type(name)
        system.create_feature(system.create_type(_ENTITY), "value", "uima.cas.String")
        with new_folder(output.path) as folder:
            for number, document in enumerate(output.documents, 1):
                output.losses.of_labels["{} unlabelled documents will look free of entities"] += not is_labelled(
                    document
                )
                text, replaced = _NO_XML.subn("\ufffd", document.text)
                output.losses.others["{} control characters, which XML cannot hold, are replaced"] += replaced
                name = output.file_name(document, number, folder, ".xmi")
                cas = cassis.Cas(system, sofa_string=text, document_language=output.language)
                _fill(cas, document, output)
                cas.to_xmi(folder / f"{name}.xmi")
            system.to_xml(folder / _TYPES)


def _fill(cas: Any, document: Document, output: Output) -> None:
    """The types get further features, and a layer of relations, only when a document needs those."""
    system = cas.typesystem
    token, sentence, entity = map(system.get_type, (_TOKEN, _SENTENCE, _ENTITY))
    cas.add_all(token(begin=start, end=end) for start, end in document.tokens.tolist())
    cas.add_all(sentence(begin=each.start, end=each.end) for each in document.sentences)
    features = {span: _features_of(document, span, output) for span in document.spans}
    for name in sorted({name for own in features.values() for name in own if not entity.get_feature(name)}):
        system.create_feature(entity, name, "uima.cas.String")
    mentions = {span: entity(begin=span.start, end=span.end, value=span.label, **own) for span, own in features.items()}
    cas.add_all(mentions.values())
    if document.relations and not system.contains_type(_RELATION):
        kind = system.create_type(_RELATION)
        for name, range_type in {"Governor": _ENTITY, "Dependent": _ENTITY, "label": "uima.cas.String"}.items():
            system.create_feature(kind, name, range_type)
    for head, tail, label in document.relations:
        ends = {"Governor": mentions[head], "Dependent": mentions[tail]}
        cas.add(system.get_type(_RELATION)(begin=tail.start, end=tail.end, label=label, **ends))


def _features_of(document: Document, span: Span, output: Output) -> dict[str, str]:
    fields = document.details.get(span, {})
    features = {feature: fields[name] for feature, name in _FIELDS.items() if fields.get(name)}
    for name, value in attachments.attributes_of(document, span):
        if _FEATURE.fullmatch(name) and name not in features:
            features[name] = "true" if value is True else value
        else:
            output.losses.of_labels["{} attributes are left out, since a feature needs a plain name and one value"] += 1
    return {name: _NO_XML.sub("\ufffd", str(value)) for name, value in features.items()}


def _simple_features(item: Any) -> dict[str, Any]:
    """Those that say something, besides its offsets."""
    values = {each.name: item.get(each.name) for each in item.type.all_features if each.name not in ("begin", "end")}
    return {name: value for name, value in values.items() if value and isinstance(value, str | int | float)}


def _further_features(mention: Any, label_feature: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in _simple_features(mention).items():
        if name in _FIELDS and name != label_feature:
            fields[_FIELDS[name]] = value
        elif name != label_feature:
            attachments.add_attribute(fields, name, value == "true" or value)
    return fields


def _relations(cas: Any) -> Iterator[tuple[Any, Any, Any]]:
    """The ids of the two ends, and the label, for each relation in the project's own layers."""
    for kind in cas.typesystem.get_types():
        for each in (
            cas.select(kind.name) if kind.get_feature("Governor") and not kind.name.startswith(_BUILT_IN) else ()
        ):
            head, tail = (end and end.xmiID for end in (each.Governor, each.Dependent))
            yield head, tail, next(iter(_simple_features(each).values()), kind.short_name)


def _beside(path: Path) -> Iterator[Path]:
    return (types for types in (path.with_name(_TYPES), path.with_name(_TYPES.lower())) if types.is_file())


def _unpacked(source: Source) -> tuple[str, bytes | None]:
    refusal = (
        "a zip file is read only if it is one UIMA document, or doccano's export. Unpack it, and give what is in it."
    )
    with source.archive({".xmi": limits.RECORD, _TYPES: limits.RECORD}, refusal) as archive:
        documents, types = ([name for name in archive.namelist() if name.endswith(end)] for end in (".xmi", _TYPES))
        if len(documents) != 1:
            raise source.error(refusal)
        return archive.read(documents[0]).decode(), archive.read(types[0]) if types else None


def _cas(source: Source, content: str, types: bytes | None) -> Any:
    """The library turns UTF-16 offsets into code points."""
    import cassis

    if "<!DOCTYPE" in content or b"<!DOCTYPE" in (types or b""):
        raise source.error("XML with a DOCTYPE is not read, since that can name other files. Remove it.")
    is_xml = content.lstrip().startswith("<")
    if is_xml and types is None and re.search(r'/custom\.ecore"', content):
        raise source.error(f"this has layers of its own, but no description of them. Put {_TYPES} beside it.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about offsets outside the text, which are checked later
            if not is_xml:
                has_own_types = '"%TYPES"' in content and f'"{_TOKEN}"' in content.partition('"%FEATURE_STRUCTURES"')[0]
                system = None if has_own_types else cassis.load_dkpro_core_typesystem()
                return cassis.load_cas_from_json(content, system, lenient=True)
            system = cassis.load_typesystem(io.BytesIO(types)) if types else cassis.load_dkpro_core_typesystem()
            return cassis.load_cas_from_xmi(io.BytesIO(content.strip().encode()), system, lenient=True)
    except Exception as error:  # the library raises many unrelated types
        line = getattr(error, "lineno", None)
        raise source.error("this is no whole UIMA CAS, or its types do not fit. Export it again.", line) from None


def _select(cas: Any, name: str) -> list[Any]:
    return sorted(cas.select(name), key=lambda item: item.begin) if cas.typesystem.contains_type(name) else []


def _layer(source: Source, cas: Any) -> tuple[str, str]:
    """The chosen one; else the named entities; else the project's only layer of labelled spans."""
    choices = {
        f"{kind.name.rpartition('.')[2]}.{feature.name}".lower(): (kind.name, feature.name)
        for kind in cas.typesystem.get_types()
        if kind.name == _ENTITY or (not kind.name.startswith(_BUILT_IN) and kind.get_feature("begin"))
        for feature in kind.all_features
        if feature.rangeType.name == "uima.cas.String" and not kind.get_feature("Governor")
    }
    used = [name for name, (kind, key) in choices.items() if any(item.get(key) for item in _select(cas, kind))]
    if (chosen := source.options.tag_column) is None and (len(used) <= 1 or "namedentity.value" in used):
        read = choices[used[0]] if len(used) == 1 else (_ENTITY, "value")
        for name in (name for name in used if choices[name][0] != read[0]):
            source.miss(f"the layer {name} is not read in {{}} documents. To read it, give --tag-column {name}.")
        return read
    if str(chosen).lower() not in choices:
        raise source.error(f"which layer holds the labels? Set --tag-column to one of: {', '.join(used or choices)}.")
    return choices[str(chosen).lower()]


def _line_of(item: Any, content: str) -> int | None:
    match = re.search(rf'xmi:id="{item.xmiID}"|"%ID"\s*:\s*{item.xmiID}\b', content)
    return match and content.count("\n", 0, match.start()) + 1
