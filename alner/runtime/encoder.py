"""An encoder on ONNX Runtime."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from alner.arrays import Floats
from alner.corpus.words import Words
from alner.taggers.encoders.subwords import Framing, Subwords

GRAPH_FILE = "encoder.onnx"
TOKENIZER_FILE = "tokenizer.json"


class OnnxEncoder:
    """Reads one window at a time. So it computes no padding, and in int8 no sentence's vectors depend on another's.

    Args:
        folder: Holds the graph and the tokenizer.
        framing: How the encoder's input is laid out.
        threads: For one window. None is a thread for each core.
    """

    def __init__(self, folder: Path, framing: Framing, threads: int | None = None) -> None:
        import onnxruntime  # a model without an encoder comes without these two
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH_FILE,
            options,
            providers=["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],  # the fused step is slower than its parts
        )
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._subwords = Subwords(self._split, framing)

    def vectors(self, words: Words) -> Iterator[Floats]:
        """Yield the vectors of all tokens in turn, some at a time. A word's is the mean of its subwords'."""
        for window in self._subwords.windows(words):
            (states,) = self._session.run(None, {"ids": window.ids})
            sizes = np.diff(window.edges)
            means = np.repeat(np.diag(1 / sizes.astype(np.float32)), sizes, axis=1)
            yield means @ states[window.edges[0] : window.edges[-1]]

    def _split(self, words: list[str]) -> list[list[int]]:
        return [self._tokenizer.encode([word], is_pretokenized=True, add_special_tokens=False).ids for word in words]
