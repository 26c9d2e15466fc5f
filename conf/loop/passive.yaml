# Train once, on all labels.
defaults:
  - active

passive: true
