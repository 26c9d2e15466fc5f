import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from alner.cli.options import Encoder, Measure, ModelPath, Recall, reads_files
from alner.errors import AlnerError, plain_messages, renaming_arguments, require_choice

log = logging.getLogger(__name__)


@reads_files
def package(
    reading: dict[str, Any],
    model_dir: ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    to: Annotated[str, typer.Option(help="wheel, or huggingface for a fine-tuned model.")] = "wheel",
    name: Annotated[
        str | None, typer.Option(help="Under which the wheel is imported. By default, one that no other model has.")
    ] = None,
    version: Annotated[str, typer.Option(help="The wheel's version.")] = "1.0",
    precision: Annotated[str, typer.Option(help="Of its encoder: int8, float32, or auto to go by --test.")] = "auto",
    test: Annotated[Path | None, typer.Option(help="Labelled text to score the package on.")] = None,
    recall: Recall = None,
    measure: Measure = "exact",
    encoder: Encoder = None,
) -> None:
    """Write a model as a package that needs neither alner nor a network."""
    from rich.console import Console

    from alner import shipping
    from alner.certification.dial import described
    from alner.corpus import read
    from alner.policy.final_models import WARNING
    from alner.shipping.measuring import fair_test
    from alner.shipping.wheels import CARD_FILE, wheel_path
    from alner.storage import MODEL_FILE, own_outputs
    from alner.taggers import load_model

    with (
        plain_messages(),
        renaming_arguments({key: f"--{key}" for key in ("name", "version", "precision", "test", "recall")}),
    ):
        require_choice("--to", to, ("wheel", "huggingface"))
        if (output / MODEL_FILE).exists():
            raise AlnerError(f"{output} is a model's folder, whose card would be lost. Choose another --output.")
        model = load_model(model_dir, device="cpu", **({"encoder": encoder} if encoder else {}))
        tested = read(test, **dict[str, Any](language=model.language) | reading) if test else None
        if recall is not None:
            print(described(shipping.set_recall(model, recall, measure.lower(), fair_test(tested, model))))
        path = wheel_path(model, output, name, version) if to == "wheel" else output
        with own_outputs("package", path, of=str(model_dir.resolve())), Console(stderr=True).status("Packaging"):
            if to == "wheel":
                shipping.write_wheel(model, output, name, version=version, precision=precision, test=tested)
                usage = f"Install it with pip, and import {path.name.partition('-')[0]}."
                if model.is_slow and precision == "auto" and tested is None:
                    usage += "\nIts encoder is in float32. Give --test to try int8, which is smaller and faster."
                report = f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB). {usage}"
            else:
                report = f"Wrote {output}. {_cost(shipping.write_token_classifier(model, output, test=tested))}"
        log.warning("%s", WARNING)
    print(f"{report}\nThe model card is {output / CARD_FILE}.")


def _cost(f1: dict[str, float]) -> str:
    if not f1:
        return "It has no CRF. To learn what that costs, give --test."
    return f"F1 is {f1['without_crf']:.3f} in transformers.pipeline, and {f1['with_crf']:.3f} with alner's CRF."
