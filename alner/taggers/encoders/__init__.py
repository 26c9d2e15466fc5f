"""Pretrained encoders: loading them, their subwords, and a cache of their word vectors."""
