"""For how long a model that a learner starts from has a say."""

STAND_INS = 500
"""The sentences that it tags for a tagger that cannot take its weights. Each labelled one takes the place of one."""

LINEAR_TAGGERS = ("feature_crf", "frozen_transformer_crf")
"""Those that can build on a model of their own kind, and that fit quickly enough to train on a project's audit."""


def has_a_say(initial: str, tagger: str, labelled: int) -> bool:
    """Whether a fit of `tagger` on so many labelled sentences draws on an `initial` model. Both are given by name."""
    return labelled < STAND_INS or (initial == tagger and tagger in LINEAR_TAGGERS)
