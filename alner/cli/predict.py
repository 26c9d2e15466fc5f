from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import Device, Encoder, To, ToScheme, reads_files, require_apart
from alner.errors import plain_messages

_BATCH = 50_000  # tokens


@reads_files
def predict(
    reading: dict[str, Any],
    model_dir: Annotated[Path, typer.Argument(help="A run's `model` folder.")],
    source: Annotated[Path, typer.Argument(metavar="INPUT", help="A file or folder of any size, in any format.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="Such as out.jsonl, which holds the probabilities.")],
    to: To = None,
    to_scheme: ToScheme = "IOB2",
    encoder: Encoder = None,
    device: Device = "auto",
) -> None:
    """Tag text with a saved model."""
    from rich.console import Console

    from alner.corpus import Corpus, Document
    from alner.corpus.files.format import Output
    from alner.corpus.files.losses import Holds
    from alner.corpus.files.source import ReadOptions
    from alner.corpus.reading import Reading
    from alner.corpus.store import batches
    from alner.corpus.writing import format_for, write_output
    from alner.taggers import load_model

    done: Counter[str] = Counter()

    def predicted() -> Iterator[Document]:
        with Console(stderr=True).status("Tagging") as status:
            for batch in map(Corpus, batches(documents, _BATCH)):
                labelled = tagger.label(batch, probabilities=Holds.DETAILS in (target.holds or Holds(0)))
                done.update(sentences=len(batch), spans=sum(len(document.spans) for document in labelled.documents))
                status.update(f"Tagged {done['sentences']:,} sentences")
                yield from labelled.documents

    with plain_messages():
        require_apart(source, output)
        target = format_for(output, to)
        tagger = load_model(model_dir, device=device, **({"encoder": encoder} if encoder else {}))
        documents = Reading(source, ReadOptions(**{"language": tagger.language} | reading))
        write_output(Output(output, predicted(), tagger.kind, documents.language, to_scheme, is_predicted=True), target)
        documents.notes.warn()
    print(f"Found {done['spans']:,} spans in {done['sentences']:,} sentences: {output}")
