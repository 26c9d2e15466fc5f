# The unasked tokens are trained on, with their predicted tags.
defaults:
  - partial

_target_: alner.loop.SelfTagging
