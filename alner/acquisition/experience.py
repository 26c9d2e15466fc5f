"""What a strategy may know besides the model. All of it follows from the answers so far, so none is saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from alner.acquisition.timing import Timing
from alner.arrays import Bools, Floats
from alner.corpus import Words
from alner.crf import Distribution
from alner.taggers import Examples, Tagger


@dataclass(frozen=True)
class Experience:
    examples: Examples
    tagger: Tagger
    """The one that knows every type, even where the model that selects does not."""
    timings: Sequence[Timing] = ()
    doubtful: Callable[[Distribution], Bools] | None = None
    """[T] The tokens that would be asked. None is all."""
    seconds: Callable[[Words], Floats] | None = None
    """[S] What the learner's cost model predicts."""
