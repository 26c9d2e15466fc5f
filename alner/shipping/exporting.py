"""A fitted tagger as the files that `PackagedModel` reads."""

import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import reduce
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.linalg import block_diag

from alner import registry
from alner.corpus import Words
from alner.errors import AlnerError
from alner.hint import as_parts
from alner.hints import Terms
from alner.policy.final_models import PACKABLE
from alner.runtime.encoder import TOKENIZER_FILE, OnnxEncoder
from alner.runtime.model import TABLES_FILE, TABLES_VERSION, Tables
from alner.runtime.releases import EXACT
from alner.shipping.smoothing import smooth
from alner.storage import Checkpoint
from alner.taggers import FrozenTransformerCRF, Tagger, TransformerCRF
from alner.taggers.linear.model import LinearModel, Weights
from alner.taggers.neural.encoder_bodies import TopLayers

WithEncoder = FrozenTransformerCRF | TransformerCRF


def require_packable(tagger: Tagger) -> None:
    """Raise an `AlnerError` unless a package can do all that this tagger does."""
    if tagger.name not in PACKABLE or type(tagger) is not registry.taggers[tagger.name]:
        raise AlnerError(f"A {tagger.name} model cannot be packaged. Train one from the same labels with `alner fit`.")
    if others := [hint.name for hint in tagger.hints if type(hint) is not Terms]:
        raise AlnerError(
            f"This model needs the hint {others[0]} to predict, and a package holds only lists of terms. Make a model "
            "that does without it: with `alner fit`, with loop.keep_hints=false, or under Results in a project."
        )


def write_tables(tagger: Tagger, folder: Path) -> None:
    """Write all of a tagger but its encoder's graph."""
    framing = None
    if isinstance(tagger, WithEncoder):
        framing = tagger.encoder.subwords.framing._asdict()
        tagger.encoder.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER_FILE))
    values = {"language": tagger.language, "tagset": asdict(tagger.fitted_tagset), "framing": framing}
    values["splitting"] = asdict(tagger.splitting)
    values["decoding"] = tagger.decoding._asdict()
    values["releases"] = {library: metadata.version(library) for library in EXACT}
    tables, *inner = map(_tables_of, tagger.span_views)
    parts = as_parts(tagger.hints)
    parts |= {"inner": Checkpoint({}, inner[0]._asdict())} if inner else {}
    Checkpoint(values, tables._asdict()).with_parts(parts).write(folder / TABLES_FILE, TABLES_VERSION)


def write_graph(tagger: WithEncoder, path: Path, sample: Words) -> None:
    """Write its encoder in float32, as a graph from one window's `ids` to their vectors.

    Weights of over 1.5 GiB go into a second file, whose name starts with the graph's. The graph's results do not depend
    on the `sample`, which only prepares it for int8.
    """
    network = _Network(tagger)
    smooth(network, (torch.from_numpy(window.ids) for window in tagger.encoder.subwords.windows(sample)))
    network.eval()
    framing = tagger.encoder.subwords.framing
    example = torch.tensor([*framing.before, *[framing.unknown] * 3, *framing.after])
    length = torch.export.Dim("length", min=2, max=framing.positions)
    try:
        with _quiet():
            torch.onnx.export(
                network,
                (example,),
                path,
                input_names=["ids"],
                dynamic_shapes=({0: length},),
                external_data=False,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise AlnerError(
            f"The encoder {tagger.encoder.name} cannot be converted to ONNX ({type(error).__name__}). "
            "Fit a model with another encoder, or one with `--kind fast`."
        ) from error


def quantise(graph: Path, path: Path) -> None:
    """Write a graph with its matrices in int8. Seven bits are used, or sums overflow on processors without VNNI."""
    from onnxruntime.quantization import quantize_dynamic

    is_large = any(graph.parent.glob(f"{graph.name}?*"))
    with _quiet():
        quantize_dynamic(
            graph, path, ["MatMul", "Gather"], per_channel=True, reduce_range=True, use_external_data_format=is_large
        )


def likeness(tagger: WithEncoder, folder: Path, words: Words) -> float:
    """The mean cosine between the tagger's own standardised vectors and those of the graph in a folder."""
    parts = [tagger.linear_crf.token_vectors(words, np.arange(words.size))] if tagger.linear_crf else []
    if isinstance(tagger, TransformerCRF):
        parts.append(tagger.network_vectors(words).numpy(force=True))
    own = np.hstack(parts)
    exported = np.concatenate(list(OnnxEncoder(folder, tagger.encoder.subwords.framing).vectors(words)))
    own, exported = ((each - each.mean(0)) / np.maximum(each.std(0), 1e-6) for each in (own, exported))
    return float(((own * exported).sum(1) / np.linalg.norm(own, axis=1) / np.linalg.norm(exported, axis=1)).mean())


def _tables_of(tagger: Tagger) -> Tables:
    if not isinstance(tagger, TransformerCRF):
        return _of_linear_crf(tagger)
    return _mean(_of_linear_crf(tagger.linear_crf), _of_network(tagger)) if tagger.linear_crf else _of_network(tagger)


def _mean(linear: Tables, network: Tables) -> Tables:
    """The network's scores follow the linear CRF's, as its vectors do in the graph."""
    own, further = len(linear.bias), len(network.bias)
    by_place = linear.sparse.reshape(-1, 3, own)
    return Tables(
        features=linear.features,
        sparse=np.pad(by_place, ((0, 0), (0, 0), (0, further))).reshape(len(by_place), -1) / 2,
        dense=block_diag(linear.dense, network.dense) / 2,
        bias=np.concatenate([linear.bias, network.bias]) / 2,
        parts=np.column_stack([linear.parts, own + network.parts[:, 0]]),
        transitions=(linear.transitions + network.transitions) / 2,
    )


def _of_linear_crf(tagger: Tagger) -> Tables:
    arrays = tagger.weights()
    model = LinearModel(tagger.fitted_tagset, arrays["features"], arrays["mean"], arrays["scale"])
    weights = Weights(*(arrays[name] for name in Weights._fields))
    dense = weights.dense * model.scale
    bias = -(dense * model.mean).sum(1)
    return Tables(model.features, weights.sparse, dense, bias, model.parts_of_tags, model.transitions(weights))


def _of_network(tagger: Tagger) -> Tables:
    """Each tag has one score of its own, and there are no sparse features."""
    arrays, tagset = tagger.weights(), tagger.fitted_tagset
    return Tables(
        features=np.zeros(0, dtype=np.int64),
        sparse=np.zeros((0, 3 * len(tagset)), dtype=np.float32),
        dense=arrays["head.weight"],
        bias=arrays["head.bias"],
        parts=np.array([(tag, -1) for tag in range(len(tagset))]),
        transitions=np.where(tagset.legal, arrays["head.transitions"], -np.inf),
    )


class _Network(torch.nn.Module):
    """Gives the vectors that a tagger reads, for the subwords of one window: its linear CRF's, then its tuned ones."""

    def __init__(self, tagger: WithEncoder) -> None:
        super().__init__()
        linear = tagger.linear_crf
        body = tagger.body if isinstance(tagger, TransformerCRF) else None
        self.frozen = self.top = self.tuned = None
        if isinstance(linear, FrozenTransformerCRF):
            self.frozen = _exportable(linear.encoder.model)
            self._layers = linear.encoder.layers
        if isinstance(body, TopLayers):
            self.top = _exportable(body.whole_model()).encoder.layer[body.frozen :]
            self._below_top = body.frozen
        elif body:
            self.tuned = _exportable(body.whole_model())
        self.eval()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        vectors = []
        if self.frozen is not None:
            states = self.frozen(input_ids=ids[None], output_hidden_states=True).hidden_states
            vectors = [states[layer] for layer in self._layers]
        if self.top is not None:
            vectors.append(reduce(lambda below, layer: layer(below), self.top, states[self._below_top]))
        if self.tuned is not None:
            vectors.append(self.tuned(input_ids=ids[None]).last_hidden_state)
        return torch.cat(vectors, dim=-1)[0]


def _exportable(model: Any) -> Any:
    model = copy.deepcopy(model).cpu()
    model.set_attn_implementation("eager")  # which becomes fewer steps in the graph
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the libraries' remarks on their own workings."""
    before = logging.root.manager.disable
    handlers = logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.handlers[:] = handlers  # one of them adds its own
