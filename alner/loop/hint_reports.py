"""How a hint is doing: what it finds in the pool, and how that compares with people's labels."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from alner.corpus import Corpus, Span, Words
from alner.corpus.document import to_characters
from alner.hints import Hint
from alner.loop.export import exported
from alner.loop.ledger import Labelled
from alner.metrics.spans import judge

_SHOWN = 8  # mentions
_CONTEXT = 50  # characters on each side
_TRUSTED = 0.5  # the precision that earns full trust. It is low, since selection seeks out a hint's mistakes.
_BENEFIT_OF_DOUBT = 5  # right spans with which a hint is credited before any label


class Match(NamedTuple):
    """A mention that a hint finds.

    Attributes:
        text: The mention.
        label: Its type.
        occurrences: How often the hint marks it so.
        before: The text before its first occurrence.
        after: The text after that.
    """

    text: str
    label: str
    occurrences: int
    before: str
    after: str


class HintScores(NamedTuple):
    """A hint's spans against people's, in the labelled sentences that it has judged and for the types that it knows."""

    sentences: int
    right: int
    found: int
    wanted: int

    @property
    def trust(self) -> float:
        """It is 1 at first, and falls with the evidence that the hint's precision is poor."""
        precision = (self.right + _BENEFIT_OF_DOUBT) / (self.found + _BENEFIT_OF_DOUBT)
        return min(precision / _TRUSTED, 1.0)


@dataclass(frozen=True)
class HintReport:
    """How a hint is doing. Selection favours hard sentences, so its precision and recall on others may be higher.

    Attributes:
        name: The hint's name.
        sentences: The random sentences of the pool that it has judged.
        matches: The spans that it found in those.
        examples: The commonest of them.
        labelled: The sentences that people have labelled and that it has judged.
        precision: The share of its spans there that people gave too. None while it has found none.
        recall: The share of people's spans there, of its types, that it found. None while they have given none.
        problem: Why it is of no use at present, with the remedy. It is empty while all is well.
        counts: What has happened in its work, such as calls to a server, by a short description.
    """

    name: str
    sentences: int
    matches: int
    examples: tuple[Match, ...]
    labelled: int
    precision: float | None
    recall: float | None
    problem: str
    counts: dict[str, int]


def report_on(hint: Hint, sample: Corpus, peoples: Labelled) -> HintReport:
    """Describe what a hint finds in a sample of the pool and in the labelled sentences."""
    if not hint.is_costly:
        hint.consult(sample)
    opinions = hint.spans_in(sample.words)
    judged = sum(spans is not None for spans in opinions)
    matches = sum(len(spans) for spans in opinions if spans)
    scores = scores_of(hint, peoples)
    return HintReport(
        hint.name,
        judged,
        matches,
        _commonest(sample, opinions),
        scores.sentences,
        scores.right / scores.found if scores.found else None,
        scores.right / scores.wanted if scores.wanted else None,
        hint.problem or ("" if matches or scores.found else _silence(hint, judged, len(sample))),
        dict(hint.counts),
    )


def scores_of(hint: Hint, peoples: Labelled) -> HintScores:
    """Compare a hint's spans with people's, in the ranges and types that those were asked about.

    What the hint has learnt from those very labels does not count.
    """
    words = Words.of(sentence.words for sentence, _ in peoples)
    sentences = right = found = wanted = 0
    for (sentence, entry), spans in zip(peoples, hint.unaided_spans_in(words), strict=True):
        if spans is None:
            continue
        judged = judge(exported(sentence, entry), to_characters(spans, sentence.tokens))
        its = set(judged.predicted)
        theirs = {span for span in judged.gold if hint.types is None or span.label in hint.types}
        sentences += 1
        right += len(its & theirs)
        found += len(its)
        wanted += len(theirs)
    return HintScores(sentences, right, found, wanted)


def _commonest(sample: Corpus, opinions: list[list[Span] | None]) -> tuple[Match, ...]:
    counts: Counter[tuple[str, ...]] = Counter()
    firsts: dict[tuple[str, ...], tuple[int, Span]] = {}
    for row, spans in enumerate(opinions):
        words = sample.words[row] if spans else []
        for span in spans or ():
            mention = span.label, *words[span.start : span.end]
            counts[mention] += 1
            firsts.setdefault(mention, (row, span))
    examples = []
    for mention, count in counts.most_common(_SHOWN):
        row, span = firsts[mention]
        text = sample[row].text
        [(start, end, label)] = to_characters([span], sample[row].tokens)
        before, after = _shortened(text[:start][::-1])[::-1], _shortened(text[end:])
        examples.append(Match(text[start:end], label, count, before, after))
    return tuple(examples)


def _shortened(context: str) -> str:
    """Its start, cut at a space if it has one."""
    if len(context) <= _CONTEXT:
        return context
    return f"{context[: _CONTEXT + 1].rpartition(' ')[0] or context[:_CONTEXT]} …"


def _silence(hint: Hint, judged: int, sentences: int) -> str:
    """Why a hint has found nothing, if that is a fault."""
    if judged:
        remedy = "its language and its types" if hint.is_exhaustive else "the spelling and the language of its terms"
        return f"{hint.name} finds nothing in {judged:,} sentences of the text. Check {remedy}."
    if hint.is_costly or not sentences:  # it may not have been asked yet
        return ""
    return (
        f"{hint.name} has none of {sentences:,} sentences of the text, so it is about other text. "
        "Run the other system on this text, and give its output with the text unchanged."
    )
