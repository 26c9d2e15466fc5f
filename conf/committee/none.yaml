# A utility that needs a committee brings one: mc_dropout for a neural tagger, and otherwise bagging.
_target_: null
