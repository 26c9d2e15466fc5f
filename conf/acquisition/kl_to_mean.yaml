# One quantity with two names.
defaults:
  - bald
