"""Asking only a part of a sentence."""
