"""Whether a packaged encoder runs in int8. That needs proof, on the model's own text, that it does no harm."""

import logging
import shutil
from pathlib import Path

from alner.corpus import Corpus
from alner.corpus.demo import demo_corpus
from alner.errors import AlnerError
from alner.metrics import score_spans
from alner.runtime.encoder import GRAPH_FILE
from alner.runtime.model import PackagedModel
from alner.shipping import exporting, measuring

log = logging.getLogger(__name__)

PRECISIONS = ("auto", "int8", "float32")
MAX_LOSS = 0.005
"""Of F1, by int8."""

_FEWEST_SPANS = 200  # with fewer, one span is worth more than MAX_LOSS
_PROBE = 40  # sentences
_EXACT = 0.999  # the likeness of a faithful graph in float32


def write_encoder(
    tagger: exporting.WithEncoder, folder: Path, scratch: Path, precision: str, test: Corpus | None, pool: Corpus | None
) -> str:
    """Add the encoder's graph to a package's data, and return the precision that it has.

    Args:
        tagger: The model.
        folder: Holds the rest of the package's data.
        scratch: Where the graphs are tried out.
        precision: One of `PRECISIONS`.
        test: Labelled text, by which `auto` decides.
        pool: Unlabelled text, by which it decides without a `test`. With neither, it takes float32.
    """
    own = test or pool
    probe = own.take(range(min(len(own), _PROBE))) if own else demo_corpus(_PROBE)
    exact, small = (shutil.copytree(folder, scratch / name) for name in ("float32", "int8"))
    exporting.write_graph(tagger, exact / GRAPH_FILE, probe.words)
    if exporting.likeness(tagger, exact, probe.words) < _EXACT:
        raise AlnerError(f"The encoder {tagger.encoder.name} gives other vectors on ONNX Runtime. Choose another.")
    chosen = exact
    if precision == "int8" or (precision == "auto" and own):
        exporting.quantise(exact / GRAPH_FILE, small / GRAPH_FILE)
        if precision == "int8" or (own and _is_harmless(exact, small, own, is_labelled=own is test)):
            chosen = small
    for file in chosen.glob(f"{GRAPH_FILE}*"):  # a large graph has its weights in a second file
        file.rename(folder / file.name)
    return chosen.name


def _is_harmless(exact: Path, small: Path, text: Corpus, is_labelled: bool) -> bool:
    """Whether the package in `small` is within `MAX_LOSS` of that in `exact`.

    Without labels, every span on which the two differ counts against int8.
    """
    if is_labelled:
        spans = sum(len(sentence.spans) for sentence in text)
        loss = measuring.score(PackagedModel(exact), text)["f1"] - measuring.score(PackagedModel(small), text)["f1"]
    else:
        found = PackagedModel(exact).spans(text)
        spans = sum(map(len, found))
        loss = 1 - score_spans(found, PackagedModel(small).spans(text)).f1
    if spans < _FEWEST_SPANS:
        log.warning("The encoder stays in float32, since %d spans are too few to check int8 on.", spans)
    elif loss > MAX_LOSS:
        log.warning("The encoder stays in float32, since int8 would cost it up to %.3f of F1.", loss)
    return spans >= _FEWEST_SPANS and loss <= MAX_LOSS
