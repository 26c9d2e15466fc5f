"""Whether the parts of a strategy fit together. Utilities and rules declare needs, and models declare abilities."""

from alner.acquisition.diverse import Diverse
from alner.acquisition.selection import Selection, Top
from alner.acquisition.utilities import Utility
from alner.errors import AlnerError
from alner.taggers import Model


def default_selection(model: Model) -> Selection:
    """Return `Diverse` for a tagger that gives token vectors, and otherwise `Top`."""
    return Diverse() if model.tagger.gives_token_vectors else Top()


def require_compatible(model: Model, utility: Utility, selection: Selection) -> None:
    """Refuse a strategy that would fail at its first batch.

    Args:
        model: The tagger or committee that selects.
        utility: What scores the sentences.
        selection: What makes the batch.

    Raises:
        AlnerError: If the utility or the selection rule needs something that the model does not give.
    """
    if not utility.uses_model:  # such a baseline is taken by rank, whatever the selection rule
        return
    tagger = model.tagger
    if utility.needs_probabilities and not model.gives_probabilities:
        lacking = f"the tagger {tagger.name}" if not tagger.gives_probabilities else "one of the committee's `members`"
        raise AlnerError(
            f"{type(utility).__name__} needs probabilities, which {lacking} does not give. "
            "Set `utility` to margin or vote_entropy, or choose another tagger."
        )
    if tagger.gives_token_vectors:
        return
    if selection.needs_token_vectors:
        raise AlnerError(
            f"{type(selection).__name__} needs token vectors, which the tagger {tagger.name} does not give. "
            "Set `selection` to top, or choose another tagger."
        )
    if selection.uses_utility and utility.needs_token_vectors:
        raise AlnerError(
            f"{type(utility).__name__} needs token vectors, which the tagger {tagger.name} does not give. "
            "Set `utility` to one without density, or choose another tagger."
        )
