"""What the neural taggers share: fitting round after round, scoring in batches, and dropout passes."""

import copy
import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from alner.arrays import Floats, Ints, by_length, ranges
from alner.corpus import Tagset, Words
from alner.crf import Distribution
from alner.crf.chain import BACKENDS
from alner.errors import require_choice, require_share
from alner.taggers.base import Tagger, dropout_mask
from alner.taggers.devices import device_named, out_of_memory, seeded
from alner.taggers.examples import Example, Examples
from alner.taggers.neural.network import Body, Head, Network
from alner.taggers.neural.training import NetworkLoss, Training

_SCORING_BATCHES = 4  # training batches in one that is scored: it keeps no activations
_MAX_REMEMBERED = 1 << 16  # tokens
_LESS_MEMORY = "Lower `batch_tokens`, or set `device` to cpu."


class NeuralTagger(Tagger):
    """With `warm_start`, a fit goes on from the last one. Without, it starts from the beginning every time."""

    is_slow = True
    uses_weights = True
    fits_views_at_once = True
    dropout_layers = ("all", "head")
    fitted_attributes: ClassVar[tuple[str, ...]] = ("_network", "_trained_on", "_remembered")
    _remembered: dict[int, Tensor] | None = None

    def __init__(
        self,
        language: str,
        *,
        dropout: float,
        epochs: float,
        min_steps: int,
        batch_tokens: int = 256,
        learning_rate: float | None = None,
        head_learning_rate: float = 4e-3,
        warmup: float = 0.1,
        max_gradient_norm: float = 1.0,
        weight_decay: float = 0.01,
        warm_start: bool = True,
        rehearsal: float = 0.25,
        scheme: str = "BIOES",
        transitions: bool = True,
        device: str = "auto",
        backend: str | None = None,
    ) -> None:
        super().__init__(language, scheme=scheme)
        require_share("dropout", dropout)
        self.dropout, self.warm_start, self.device = dropout, warm_start, device_named(device)
        if backend:
            require_choice("backend", backend, ("numba", "torch") if self.device.type == "cpu" else BACKENDS[1:])
        self.backend, self.transitions = backend, transitions
        rates = learning_rate, head_learning_rate
        self.training = Training(
            epochs, min_steps, batch_tokens, *rates, warmup, max_gradient_norm, weight_decay, rehearsal
        )
        self._network: Network
        self._trained_on: Ints

    @abstractmethod
    def _body_for(self, words: Words, earlier: Body | None) -> Body:
        """A body to train on these sentences, which knows what the earlier one does."""

    @abstractmethod
    def _body_like(self, weights: dict[str, Tensor]) -> Body:
        """A body of the shape that these weights came from."""

    def _start_heads(self, network: Network) -> None:
        """Before a fit that goes on from no other: give the heads a better start than chance, if there is one."""

    @out_of_memory(_LESS_MEMORY)
    def fit(self, examples: Examples, rng: np.random.Generator) -> None:
        words, tagset = examples.words, examples.tagset(self.scheme, self.transitions)
        earlier = self._network if self.warm_start and self.tagset is not None else None
        keys = np.array([_key(example) for example in examples.items], dtype=np.int64)
        views = examples.views()
        is_same_task = earlier and tagset == self.tagset and len(earlier.heads) == len(views)
        known = np.isin(keys, self._trained_on if is_same_task else [])
        with seeded(int(rng.integers(1 << 62)), self.device), _kept_on_failure(earlier):
            body = self._body_for(words, earlier.body if earlier else None)
            network = self._with_heads(body, tagset, len(views)).to(self.device)
            if earlier:
                network.heads[0].take_over(earlier.heads[0])
                network.heads[-1].take_over(earlier.heads[-1 if examples.nests else 0])
            else:
                self._start_heads(network)
            batches = self.training.batches(body.lengths(words), known, rng)
            loss = NetworkLoss(words, [view.allowed(tagset) for view in views], examples.weights)
            self.training.run(network.train(), partial(loss, network), batches)
        self._network, self.tagset, self._trained_on = network, tagset, keys

    @property
    def inner_view(self) -> Tagger | None:
        """It shares this tagger's body, and what that remembers."""
        if not self.is_fitted or self._network.inner_head is None:
            return None
        view = copy.copy(self)
        view._network = Network(self._network.body, self._network.inner_head)
        return view

    @torch.no_grad()
    def posterior(self, words: Words) -> Distribution:
        return self._network.head.eval()(self.network_vectors(words), words.lengths)

    @torch.no_grad()
    def dropout_members(self, words: Words, seeds: Ints, layers: str, rate: float | None) -> Iterator[Distribution]:
        plain = self.network_vectors(words) if layers == "head" else None
        for seed in seeds:
            with seeded(seed + words.keys[0] % (1 << 32), self.device):
                vectors = self._encoded(words, with_dropout=True) if plain is None else plain
            kept = torch.from_numpy(dropout_mask(seed, vectors.shape[1], rate or self.dropout)).to(self.device)
            yield self._network.head.eval()(vectors, words.lengths, kept)

    def token_vectors(self, words: Words, tokens: Ints) -> Floats:
        return self.network_vectors(words)[tokens].numpy(force=True)

    @contextmanager
    def remembering(self) -> Iterator[None]:
        before = self._remembered
        self._remembered = {} if before is None else before
        try:
            yield
        finally:
            self._remembered = before

    def shared_resources(self) -> list[object]:
        return list(_frozen(self._network).values()) if self.is_fitted else []

    def clone(self) -> Self:
        other = super().clone()
        other._remembered = None  # the copy is outside any `remembering` context of this one
        return other

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("dropout", "warm_start", "transitions")}
        return super().settings() | asdict(self.training) | own

    def weights(self) -> dict[str, np.ndarray]:
        frozen = _frozen(self._network)
        kept = {name: tensor for name, tensor in self._network.state_dict().items() if name not in frozen}
        return {"trained_on": self._trained_on} | {name: t.to("cpu", copy=True).numpy() for name, t in kept.items()}

    @out_of_memory(_LESS_MEMORY)
    def set_weights(self, weights: dict[str, np.ndarray]) -> None:
        tensors = {name: torch.tensor(array) for name, array in weights.items() if name != "trained_on"}
        with seeded(0, self.device):
            body = self._body_like({name.removeprefix("body."): tensor for name, tensor in tensors.items()})
            network = self._with_heads(body, self.fitted_tagset, 1 + ("inner_head.bias" in tensors))
        network.load_state_dict(_frozen(network) | tensors)
        self._network, self._trained_on = network.to(self.device), weights["trained_on"]

    def _with_heads(self, body: Body, tagset: Tagset, count: int) -> Network:
        return Network(body, *(Head(body.size, tagset, self.dropout, self.backend) for _ in range(count)))

    def network_vectors(self, words: Words) -> Tensor:
        """Give the vectors [T, D] that the head reads, without dropout."""
        memory, keys = self._remembered, words.keys.tolist()
        if memory is None:
            return self._encoded(words)
        if sum(map(len, memory.values())) > _MAX_REMEMBERED:
            memory.clear()
        if len(new := words.take(np.flatnonzero([key not in memory for key in keys]))):
            memory.update(zip(new.keys.tolist(), self._encoded(new).split(new.lengths.tolist()), strict=True))
        return torch.cat([memory[key] for key in keys])

    @torch.no_grad()
    @out_of_memory(_LESS_MEMORY)
    def _encoded(self, words: Words, with_dropout: bool = False) -> Tensor:
        body, lengths = self._network.body.train(with_dropout), words.lengths
        vectors = torch.empty(words.size, body.size, device=self.device)
        for rows in by_length(body.lengths(words), _SCORING_BATCHES * self.training.batch_tokens):
            vectors[ranges(words.offsets[rows], lengths[rows])] = body(words.take(rows))
        return vectors


@contextmanager
def _kept_on_failure(network: Network | None) -> Iterator[None]:
    """A warm start may train the last network's body in place."""
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad] if network else []
    before = [parameter.detach().to("cpu", copy=True) for parameter in trained]
    try:
        yield
    except BaseException:
        for parameter, values in zip(trained, before, strict=True):
            parameter.grad = None
            parameter.detach().copy_(values)
        raise


def _frozen(network: Network) -> dict[str, Tensor]:
    """These are an encoder's own, and are not saved again."""
    return {name: p for name, p in network.named_parameters(remove_duplicate=False) if not p.requires_grad}


def _key(example: Example) -> int:
    content: tuple[object, ...] = (
        example.words,
        example.spans,
        example.asked.tolist(),
        example.known and sorted(example.known),
    )
    content += (example.nested,) if example.nested else ()
    return int.from_bytes(hashlib.blake2b(json.dumps(content, default=int).encode(), digest_size=7).digest())
