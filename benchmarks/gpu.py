"""The chain's back ends and the neural taggers on one device. It needs no corpus and no download.

The encoder is a random one of BERT-base's shape, so its times mean something and its scores nothing. Each figure is
given a few seconds, which makes under five minutes in all. With `--device cpu --small` it only shows that it runs.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import torch

from alner.acquisition import BALD, Margin
from alner.corpus import Corpus, Tagset
from alner.corpus.demo import demo_corpus
from alner.crf import Chain
from alner.taggers import BiLSTMCRF, Examples, MCDropout, Tagger, TransformerCRF
from alner.taggers.devices import device_named
from alner.taggers.encoders.frozen import Encoder
from benchmarks.tables import machine, row, table

RNG = np.random.default_rng(0)


class Clock:
    def __init__(self, device: torch.device, seconds: float) -> None:
        self.device, self._seconds = device, seconds

    def __call__(self, work: Callable[[], object]) -> float:
        """The median of the calls that fit the time, after one that warms up."""
        self._once(work)
        times = [self._once(work)]
        while sum(times) < self._seconds:
            times.append(self._once(work))
        return float(np.median(times))

    def _once(self, work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        if self.device.type != "cpu":
            torch.accelerator.synchronize(self.device)
        return time.perf_counter() - started


def chains(clock: Clock, backends: list[str], shapes: list[tuple[int, int]]) -> None:
    table("sentences", "tags", "back end", "loss and gradient (ms)", "best path (ms)", "largest error of a marginal")
    for sentences, types in shapes:
        lengths, legal = RNG.integers(5, 60, sentences), torch.from_numpy(Tagset(tuple(map(str, range(types)))).legal)
        emissions, transitions = torch.randn(lengths.sum(), len(legal) - 1), torch.randn(legal.shape) + legal.log()
        truth = Chain.of_table(emissions, lengths, transitions)
        for backend in backends:
            inputs = [tensor.to(clock.device, copy=True).requires_grad_() for tensor in (emissions, transitions)]
            path = truth.best_path().to(clock.device)

            def chain(inputs: list = inputs, lengths: np.ndarray = lengths, backend: str = backend) -> Chain:
                return Chain.of_table(inputs[0], lengths, inputs[1], backend)

            loss = clock(lambda path=path: chain().log_prob(path).sum().backward())
            decoding = clock(lambda: chain().best_path())
            error = (chain().marginals().cpu() - truth.marginals()).abs().max()
            row(sentences, len(legal) - 1, backend, f"{1e3 * loss:.2f}", f"{1e3 * decoding:.2f}", f"{error:.0e}")


def tagger_row(clock: Clock, name: str, tagger: Tagger, corpus: Corpus) -> None:
    examples, words = Examples.of(corpus), corpus.words
    seconds = [
        clock(lambda: tagger.fit(examples, RNG)),
        clock(lambda: Margin()(tagger, words, RNG)),
        *(clock(lambda layers=layers: BALD()(MCDropout(tagger, 10, layers), words, RNG)) for layers in ("head", "all")),
    ]
    row(name, *(f"{len(words.ids) / each:,.0f}" for each in seconds))


def random_encoder(folder: str, corpus: Corpus, small: bool) -> None:
    from transformers import BertConfig, BertModel, BertTokenizer

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({w.lower() for w in corpus.words.vocabulary})]
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "intermediate_size": 24} if small else {}
    BertModel(BertConfig(vocab_size=len(pieces), **sizes)).save_pretrained(folder)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--small", action="store_true")
    options = parser.parse_args(arguments)
    device = device_named(options.device)
    clock, corpus = Clock(device, 0 if options.small else 2), demo_corpus(20 if options.small else 2000)
    backends = ["numba", "torch"] if device.type == "cpu" else ["torch", "triton"][: 1 + bool(find_spec("triton"))]
    print(torch.cuda.get_device_name(device) if device.type == "cuda" else device, "on", machine())
    chains(clock, backends, [(4, 2)] if options.small else [(32, 2), (512, 2), (512, 16)])

    table("tokens a second", "training", "scoring", "10 passes of the head", "10 passes of all layers")
    shared = {"device": options.device, "epochs": 1, "min_steps": 1, "rehearsal": 1, "batch_tokens": 1024}
    with tempfile.TemporaryDirectory() as folder:
        random_encoder(folder, corpus, options.small)
        for backend in backends:
            tagger_row(clock, f"bilstm_crf, {backend}", BiLSTMCRF(vectors=None, backend=backend, **shared), corpus)
        for backend, precision in [(backends[0], "float32"), *((backend, "auto") for backend in backends)]:
            tagger = TransformerCRF(
                encoder=folder, cache_dir=folder + "/cache", backend=backend, precision=precision, **shared
            )
            tagger_row(clock, f"transformer_crf, {backend}, precision={precision}", tagger, corpus)
        encoder = Encoder(folder, device=options.device)
        speed = len(corpus.words.ids) / clock(lambda: encoder.encode(corpus.words))
        row("the frozen tagger's encoder", "", f"{speed:,.0f}", "", "")


if __name__ == "__main__":
    main()
