"""Finishing a collection: people read what is at risk, the model labels the rest, and a sample certifies the result."""
