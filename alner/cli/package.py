import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import Encoder, ModelPath, reads_files
from alner.errors import AlnerError, plain_messages, renaming_arguments, require_choice

log = logging.getLogger(__name__)


@reads_files
def package(
    reading: dict[str, Any],
    model_dir: ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    to: Annotated[str, typer.Option(help="wheel, or huggingface for a fine-tuned model.")] = "wheel",
    name: Annotated[str, typer.Option(help="Under which the wheel is installed and imported.")] = "alner_model",
    version: Annotated[str, typer.Option(help="The wheel's version.")] = "1.0",
    precision: Annotated[str, typer.Option(help="Of its encoder: int8, float32, or auto.")] = "auto",
    test: Annotated[Path | None, typer.Option(help="Labelled text to score the package on.")] = None,
    encoder: Encoder = None,
) -> None:
    """Write a model as a package that needs neither alner nor a network."""
    from rich.console import Console

    from alner import shipping
    from alner.corpus import read
    from alner.policy.final_models import WARNING
    from alner.shipping.cards import is_card
    from alner.storage import MODEL_FILE
    from alner.taggers import load_model

    with plain_messages(), renaming_arguments({key: f"--{key}" for key in ("name", "version", "precision", "test")}):
        require_choice("--to", to, ("wheel", "huggingface"))
        if (output / MODEL_FILE).exists():
            raise AlnerError(f"{output} is a model's folder, whose card would be lost. Choose another --output.")
        if to == "wheel" and (output / "README.md").exists() and not is_card(output / "README.md"):
            raise AlnerError(f"{output} has a README.md, which the model card would replace. Choose another --output.")
        model = load_model(model_dir, device="cpu", **({"encoder": encoder} if encoder else {}))
        tested = read(test, **dict[str, Any](language=model.language) | reading) if test else None
        with Console(stderr=True).status("Packaging"):
            if to == "wheel":
                wheel = shipping.write_wheel(model, output, name, version=version, precision=precision, test=tested)
                report = f"Wrote {wheel} ({wheel.stat().st_size / 1e6:.1f} MB). Install it with pip."
            else:
                report = f"Wrote {output}. {_cost(shipping.write_token_classifier(model, output, test=tested))}"
        log.warning("%s", WARNING)
    print(f"{report}\nThe model card is {output / 'README.md'}.")


def _cost(f1: dict[str, float]) -> str:
    if not f1:
        return "It has no CRF. To learn what that costs, give --test."
    return f"F1 is {f1['without_crf']:.3f} in transformers.pipeline, and {f1['with_crf']:.3f} with alner's CRF."
