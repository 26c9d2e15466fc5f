"""Tags for what nobody was asked: the best path that agrees with what people said."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from alner.corpus import Span
from alner.corpus.alignment import align
from alner.corpus.document import to_characters
from alner.loop.ledger import Labelled
from alner.taggers import Example, Examples, Tagger


def filled(tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
    """By entry id, the spans that lie wholly outside what was asked, in characters."""
    if tagger.tagset is None or not labelled:
        return {}
    tagset, given = tagger.tagset, [entry.example(sentence) for sentence, entry in labelled]
    examples = Examples([_within(example, tagset.types) for example in given])
    allowed, paths = torch.from_numpy(examples.allowed(tagset)), []
    for posterior in tagger.posteriors(examples.words):
        in_chunk, allowed = allowed[: len(posterior.emissions)], allowed[len(posterior.emissions) :]
        paths.append(posterior.constrain(in_chunk.to(posterior.emissions.device)).best_path().cpu())
    found = tagset.spans(torch.cat(paths).numpy(), examples.words.offsets)
    return {
        entry.id: to_characters(
            [span for span in spans if not example.asked[span.start : span.end].any()],
            align(sentence.tokens, entry.spans)[0],
        )
        for (sentence, entry), example, spans in zip(labelled, given, found, strict=True)
    }


def _within(example: Example, types: Sequence[str]) -> Example:
    """A span of a type that the tagger has not seen yet holds its tokens at O."""
    return replace(example, spans=[span for span in example.spans if span.label in types], known=None, also_known=())
