"""The one builder of training examples, from people's answers and from machines' labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from alner.corpus import Sentence, Span
from alner.loop.answers import Answer
from alner.loop.ledger import Labelled
from alner.loop.log import Entry, merged
from alner.taggers import Example


class TrainingSet:
    """Turns labels into examples, and keeps those for the next time."""

    def __init__(self) -> None:
        self._examples: dict[tuple[str, ...], list[Example]] = {}  # by the ids of the entries behind them

    def build(self, peoples: Labelled, machines: Labelled) -> list[Example]:
        """Give the examples for these labels: first people's, then those of the sentences that only machines labelled.

        A machine's labels count only for the ranges and types that a person left open, and with their own weight.
        Nothing is learnt from a sentence of the audit.

        Args:
            peoples: At most one entry for each sentence.
            machines: If there are several for one sentence, each later one is laid over those before it.
        """
        derived: dict[str, tuple[Sentence, Entry]] = {}
        for sentence, entry in machines:
            _, weaker = derived.get(sentence.id, (sentence, None))
            derived[sentence.id] = sentence, (weaker and merged([weaker, entry])) or entry
        known, self._examples = self._examples, {}
        for sentence, entry in peoples:
            _, filling = derived.pop(sentence.id, (sentence, None))
            key = (entry.id, filling.id) if filling else (entry.id,)
            self._examples[key] = known.get(key) or _examples(sentence, entry, filling)
        for sentence, entry in derived.values():
            self._examples[entry.id,] = known.get((entry.id,)) or _examples(sentence, entry, None)
        return [example for examples in self._examples.values() for example in examples]


def self_tagged(labelled: Labelled, self_tags: Mapping[str, Sequence[Span]]) -> Labelled:
    """The tagger's spans, which are given by the id of the entry whose gaps they fill, as a machine's labels."""
    derived = []
    for sentence, entry in labelled:
        if entry.id in self_tags:
            answer = Answer(sentence.id, self_tags[entry.id], types=entry.answer.types, source="self_tagged")
            derived.append((sentence, Entry(f"self-tags of {entry.id}", answer, entry.round)))
    return derived


def _examples(sentence: Sentence, entry: Entry, filling: Entry | None) -> list[Example]:
    """An example has one weight, but a machine's `filling` of the gaps may have less than the person's labels.

    So with the weights 1 and 0.3, the sentence is there with its gaps filled at 0.3, and with them open at 0.7.
    """
    if entry.answer.audit:
        return []
    alone = entry.example(sentence)
    if filling is None or (filled := merged([filling, entry])) is None or filled.id == entry.id:
        return [alone]
    shared = min(filling.answer.weight, alone.weight)
    together = replace(filled.example(sentence), weight=shared, source=filling.answer.source)
    return [together, replace(alone, weight=alone.weight - shared)] if shared < alone.weight else [together]
