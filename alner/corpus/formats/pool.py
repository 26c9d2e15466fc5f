"""alner's columnar file, which holds all that JSON Lines does, and opens at once whatever its size."""

from collections.abc import Iterator
from dataclasses import replace

from alner.corpus.columnar import Columnar, write_columnar
from alner.corpus.document import Document
from alner.corpus.files.format import Format, Output
from alner.corpus.files.losses import Holds
from alner.corpus.files.source import Source
from alner.corpus.reading import with_unique_ids
from alner.storage import replacing


class Pool(Format):
    name, suffixes = "alner", (".alner",)
    holds = ~Holds(0)

    def recognises(self, source: Source) -> bool:
        return source.suffix in self.suffixes and source.path.is_file()

    def read(self, source: Source) -> Iterator[Document]:
        with source.path.open("rb") as file:
            store = Columnar(file, source.path)
        source.kind = store.about["kind"]
        if source.options.language == "en":
            source.options = replace(source.options, language=store.about["language"])
        return iter(store)

    def write(self, output: Output) -> None:
        def repeated() -> None:
            output.losses.others["{} documents repeat an earlier id, and get a number after theirs"] += 1

        with replacing(output.path) as draft, draft.open("wb") as file:
            about = {"kind": output.kind, "language": output.language}
            write_columnar(with_unique_ids(output.documents, repeated), file, about)
