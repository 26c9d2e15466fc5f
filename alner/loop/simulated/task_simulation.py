"""A simulation in which every selected sentence is labelled in further layers too."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from alner.analysis import Point
from alner.corpus import Corpus, Span
from alner.loop.answers import Answer, Query
from alner.loop.learner import ActiveLearner
from alner.loop.simulated.gold import Evaluator, SimulatedOracle
from alner.loop.simulated.simulation import Simulation
from alner.loop.tasks import MultiTaskLearner
from alner.metrics import score_spans
from alner.storage import Checkpoint
from alner.taggers import Tagger

HEAD, RELATION = "parse_head", "parse_relation"
"""The layers of the task `parse`."""
_MAIN = "the corpus's own"


@dataclass(frozen=True)
class Layer:
    learner: ActiveLearner
    oracle: SimulatedOracle
    test: Evaluator


class TaskSimulation(Simulation):
    """The costs and the headline scores are those of the corpus's own layer."""

    def __init__(self, layers: Mapping[str, Layer], rule: str, weights: list[float] | None, *others: Any) -> None:
        super().__init__(*others)
        self.layers = layers
        tasks = [[_MAIN], *([HEAD, RELATION] if name == HEAD else [name] for name in layers if name != RELATION)]
        learners = {_MAIN: self.learner} | {name: layer.learner for name, layer in layers.items()}
        self._together = MultiTaskLearner(learners, rule, weights, tasks)

    @property
    def other_taggers(self) -> dict[str, Tagger]:
        return super().other_taggers | {f"layers/{name}": layer.learner.tagger for name, layer in self.layers.items()}

    @property
    def labels(self) -> dict[str, Corpus]:
        return super().labels | {f"layers/{name}": layer.learner.labelled() for name, layer in self.layers.items()}

    def state(self) -> Checkpoint:
        return (
            super()
            .state()
            .with_parts({f"layer {name}": layer.learner.engine.state() for name, layer in self.layers.items()})
        )

    def restore(self, state: Checkpoint) -> None:
        super().restore(state)
        for name, layer in self.layers.items():
            if saved := state.part(f"layer {name}"):
                layer.learner.engine.restore(saved)

    def _queries(self) -> list[Query]:
        return self._together.propose(*self._batch())[_MAIN]

    def _teach(self, queries: list[Query]) -> list[Answer]:
        for layer in self.layers.values():  # no time is known for these
            layer.learner.teach(replace(answer, seconds=None) for answer in layer.oracle(layer.learner.pending))
        return super()._teach(queries)

    def _fit(self) -> None:
        self._together.fit()

    def _other_scores(self) -> Point:
        gold = {name: layer.test.spans for name, layer in self.layers.items()}
        found = {name: layer.test.judged(layer.learner.tagger) for name, layer in self.layers.items()}
        names = {HEAD: "parse_uas", RELATION: "parse_label_accuracy"}
        scores = {names.get(name, f"{name}_f1"): score_spans(gold[name], found[name]).f1 for name in gold}
        if HEAD in gold:
            scores["parse_las"] = score_spans(_arcs(gold), _arcs(found)).recall
        return scores


def _arcs(layers: Mapping[str, list[list[Span]]]) -> list[list[Span]]:
    """Each word with its head and its relation, of which the subtype does not count (Zeman et al. 2018)."""
    arcs = []
    for heads, relations in zip(layers[HEAD], layers[RELATION], strict=True):
        relation = {span.start: span.label.partition(":")[0] for span in relations}
        arcs.append([span._replace(label=f"{span.label} {relation.get(span.start)}") for span in heads])
    return arcs
