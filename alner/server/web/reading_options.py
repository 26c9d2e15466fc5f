"""The options with which a route reads the files that it is sent."""

from typing import Literal

from alner.server.projects.settings import Name, Strict


class FileOptions(Strict):
    encoding: Name = "auto"
    sheet: Name | None = None


class CorpusOptions(FileOptions):
    format: Name | None = None
    text_column: Name | None = None
    token_column: Name | None = None
    tag_column: Name | None = None
    spans_field: Name | None = None
    span_keys: Name | None = None
    ends: Literal["exclusive", "inclusive"] | None = None
    records: Name | None = None
    outside: Name | None = None
