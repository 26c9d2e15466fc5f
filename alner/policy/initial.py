"""For how long a model that a learner starts from has a say."""

STAND_INS = 500
"""The sentences that it tags for a tagger that cannot take its weights. Each labelled one takes the place of one."""

_KEEP_THEIR_START = ("feature_crf", "frozen_transformer_crf")


def has_a_say(initial: str, tagger: str, labelled: int) -> bool:
    """Whether a fit of `tagger` on so many labelled sentences draws on an `initial` model. Both are given by name."""
    return labelled < STAND_INS or (initial == tagger and tagger in _KEEP_THEIR_START)
