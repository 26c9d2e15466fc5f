"""The spans from a language model's whole replies, on disk."""

from pathlib import Path

from alner.corpus.prediction import ScoredSpan
from alner.hint import Opinion
from alner.hints.opinion_cache import OpinionCache

# Two entries that stand for no sentence, and say how the model has been seen to reply.
_WITH_THOUGHTS, _WITHOUT_THOUGHTS = {"thoughts": True}, {"thoughts": False}


class ReplyCache:
    """Spans by the sentence's text.

    An earlier release also kept what it read in a thought that was cut off, which was mostly "no entities". That could
    only happen with a model whose thoughts stand in its replies. So its entries are passed over for such a model, and
    its empty ones wait until one whole reply has shown which kind the model is.

    Args:
        folder: Where its file is.
        identity: JSON values that name the model and all that its answers depend on, apart from the sentence.
    """

    def __init__(self, folder: str | Path, identity: list[object]) -> None:
        self._earlier = OpinionCache(folder, identity)
        self._whole = OpinionCache(folder, [*identity, "whole replies"])

    def get(self, texts: list[str]) -> list[Opinion]:
        """Give the spans that are known for each text, or else None."""
        with_thoughts, without_thoughts, *found = self._whole.get([_WITH_THOUGHTS, _WITHOUT_THOUGHTS, *texts])
        if with_thoughts is not None:
            return found
        earlier = [spans if spans or without_thoughts is not None else None for spans in self._earlier.get([*texts])]
        return [old if new is None else new for new, old in zip(found, earlier, strict=True)]

    def put(self, text: str, spans: list[ScoredSpan], has_thoughts: bool) -> None:
        """Store the spans of a whole reply."""
        self._whole.put([(text, spans), (_WITH_THOUGHTS if has_thoughts else _WITHOUT_THOUGHTS, [])])
