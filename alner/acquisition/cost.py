"""What annotation costs."""

UNITS = ("tokens_asked", "tokens_read", "sentences", "seconds")


def modelled_seconds(tokens: float, entities: float) -> float:
    """A least-squares fit to the median times of 73 German paragraphs (Greinacher 2017): a rough guide, R² 0.70."""
    return 2.27 + 0.219 * tokens + 2.80 * entities
