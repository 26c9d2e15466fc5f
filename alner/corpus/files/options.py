"""What a user can say about a file. `alner.read` describes the options."""

from collections.abc import Sequence
from dataclasses import dataclass

from alner.corpus.language import AUTO
from alner.corpus.splitting import RULES


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None
    language: str = AUTO
    encoding: str = AUTO
    scheme: str | None = None
    token_column: int | str | None = None
    tag_column: int | str | None = None
    text_column: int | str | None = None
    spans_field: str | None = None
    span_keys: str | None = None
    ends: str | None = None
    records: str | None = None
    sheet: int | str | None = None
    outside: str | None = None
    abbreviations: Sequence[str] = ()
    rules: int = RULES
    empty: str | None = None
    predictions: bool = False
    exact_cells: bool = False
    """Whether a table's cells keep the spaces at their edges, and their own line ends."""
    defers_splitting: bool = False
    """Whether raw text comes without tokens and sentences, which the caller then makes with `split_if_deferred`."""

    @property
    def describe_spans(self) -> bool:
        """Whether they say where or how the spans are, which only the format `records` heeds."""
        return any((self.spans_field, self.span_keys, self.ends))
