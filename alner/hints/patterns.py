"""Terms that are regular expressions."""

from alner.corpus.document import Range, Sentence
from alner.hints.expressions import Expression


def is_expression(term: object) -> bool:
    """Whether a term is a text between slashes."""
    return isinstance(term, str) and len(term) > 2 and term[0] == term[-1] == "/"


class TextPattern:
    """A regular expression over a sentence's text. A match counts if it starts and ends where tokens do."""

    def __init__(self, term: str, is_stored: bool) -> None:
        """`Expression` explains `is_stored`, and the errors."""
        self._expression = Expression(term[1:-1], is_stored)

    def find(self, sentence: Sentence) -> list[Range]:
        """Give the first token and the end of each match. Raises what `Expression.matches` does."""
        found = list(self._expression.matches(sentence.text))
        if not found:
            return []
        firsts = {start: token for token, start in enumerate(sentence.tokens[:, 0].tolist())}
        ends = {end: token for token, end in enumerate(sentence.tokens[:, 1].tolist(), 1)}
        return [(firsts[start], ends[end]) for start, end in found if start < end and start in firsts and end in ends]
