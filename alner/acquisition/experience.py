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
    """What a learner hands to `Utility.update` before each batch.

    Attributes:
        examples: The labels that hold now.
        tagger: The tagger that knows every type, even where the model that selects does not.
        timings: How long the answers took.
        doubtful: Says for each token of a posterior whether it would be asked. None means that all would be.
        seconds: Predicts the time of each of some sentences, as the learner's `Cost` prices it.
    """

    examples: Examples
    tagger: Tagger
    timings: Sequence[Timing] = ()
    doubtful: Callable[[Distribution], Bools] | None = None
    seconds: Callable[[Words], Floats] | None = None
