from pathlib import Path
from typing import Annotated

import typer

from alner.errors import AlnerError, plain_messages


def verify(
    certificate: Annotated[Path, typer.Argument(help="Its JSON file.")],
    collection: Annotated[Path, typer.Argument(help="The finished collection, as JSON Lines.")],
) -> None:
    """Check that a certificate is for just this text with just these spans."""
    from alner.certification.certificate import is_certified_by
    from alner.corpus.files.options import ReadOptions
    from alner.corpus.reading import Reading

    with plain_messages():
        if certificate.suffix.lower() != ".json" or collection.suffix.lower() not in (".jsonl", ".ndjson"):
            raise AlnerError("Give the certificate's .json file, and then the unredacted export as .jsonl.")
        if not is_certified_by(certificate, Reading(collection, ReadOptions(language="en", empty="labelled"))):
            raise AlnerError(f"The certificate is void for {collection}, whose text or spans are not those certified.")
    print(f"The certificate holds for {collection}.")
