"""A collection's goal, the bounds that a random sample gives, and the finished result. It needs no torch."""

from alner.certification.certificate import write_certificate
from alner.certification.goal import Goal

__all__ = ["Goal", "write_certificate"]
