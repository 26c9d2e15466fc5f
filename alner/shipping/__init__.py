"""Putting a model into production: the final fit, and packages that run without alner."""

from alner.shipping.cards import model_card
from alner.shipping.dial import set_recall
from alner.shipping.fitting import fit
from alner.shipping.huggingface import write_token_classifier
from alner.shipping.wheels import write_wheel

__all__ = ["fit", "model_card", "set_recall", "write_token_classifier", "write_wheel"]
