"""CSV, TSV or a spreadsheet, with a text in each row. The other columns are kept as the document's fields."""

from collections.abc import Iterator

from alner.corpus.document import Document
from alner.corpus.files import offsets, table_layout
from alner.corpus.files.column_layout import has_token_rows
from alner.corpus.files.format import Format
from alner.corpus.files.source import Source
from alner.corpus.files.text_column import NAMES, is_prose, text_column


class Table(Format):
    name, suffixes, vagueness = "table", table_layout.SUFFIXES, 3

    def recognises(self, source: Source) -> bool:
        if not source.head or source.options.text_column is not None:
            return bool(source.head)
        may_be_a_sheet = (
            source.suffix == ".txt" and source.options.rules > 2 and any("\t" in s for s in source.head[:9])
        )
        if not (source.suffix in self.suffixes or may_be_a_sheet) or has_token_rows(source):
            return False
        layout = table_layout.layout_of(source)
        if may_be_a_sheet and not _has_a_header_and_tabs(layout):
            return False
        columns = ([row[i] for row in layout.rows if i < len(row)] for i in range(len(layout.names)))
        return any(name.lower() in NAMES for name in layout.names) or any(map(is_prose, columns))

    def read(self, source: Source) -> Iterator[Document]:
        layout = table_layout.layout_of(source)
        column = text_column(source, [dict(zip(layout.names, row, strict=False)) for row in layout.rows])
        source.say(f"the text is the column `{column}`, from line {layout.first_line} on")
        source.columns = [name for name in layout.names if name == column or name not in layout.blank]
        source.text_column = column
        for number, line, row in table_layout.numbered_rows(source, layout, column):
            text = row.pop(column)
            source.row = row
            with source.at(line):
                fields = offsets.with_known_names(row, ["id"])
                name, meta = offsets.id_of(fields, source, number), offsets.further_fields(fields, "id")
                document = offsets.document(source, line, name, text, None, meta=meta)
            yield document


def _has_a_header_and_tabs(layout: table_layout.TableLayout) -> bool:
    """As a spreadsheet saves text, and as a letter with a few tabs in it is not."""
    is_even = all(len(row) == len(layout.names) for row in layout.rows[:-1])
    has_header = not any(name.isdecimal() or name.endswith(":") for name in layout.names)
    return layout.separator == "\t" and has_header and is_even and bool(layout.rows)
