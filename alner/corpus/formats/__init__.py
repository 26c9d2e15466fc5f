"""A module for each format. See `alner.corpus.files.format`."""
