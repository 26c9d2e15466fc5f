"""A small corpus with nested spans, made by rule."""

import numpy as np

from alner import Corpus, Document, Span

TOWNS = ["Oslo", "Lima", "Quito", "Bern", "Riga", "Accra", "Hanoi", "Cairo", "Sofia", "Dakar"]
FRAMES = ["We saw {} today .", "They wrote to {} again .", "{} is far away ."]


def nested_corpus(size, seed=0):
    """A town stands alone, inside a bank's name, or for its team, which gives it two types."""
    rng, documents = np.random.default_rng(seed), []
    for number in range(size):
        town, kind = rng.choice(TOWNS), number % 3
        before, after = rng.choice(FRAMES).split("{}")
        name = [town, f"Bank of {town}", f"{town} scored"][kind]
        text = f"{before}{name}{after}".replace(" .", f" {number} .")
        start = text.index(town)
        spans = [Span(start, start + len(town), "Town")]
        spans += [[], [Span(len(before), len(before) + len(name), "Org")], [spans[0]._replace(label="Org")]][kind]
        documents.append(Document.from_text(f"n{number}", text, spans, "en"))
    return Corpus(documents, language="en")
