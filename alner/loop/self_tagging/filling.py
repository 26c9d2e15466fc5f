"""Tags for what nobody was asked: the best path that agrees with what people said."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from alner.corpus import Span
from alner.corpus.document import to_characters
from alner.loop.ledger import Labelled
from alner.taggers import Example, Examples, Tagger
from alner.taggers.decoding import token_spans


def filled(tagger: Tagger, labelled: Labelled) -> dict[str, Sequence[Span]]:
    """By entry id, the spans that lie wholly outside what was asked, in characters."""
    if tagger.tagset is None or not labelled:
        return {}
    tagset, given = tagger.tagset, [entry.example(sentence) for sentence, entry in labelled]
    examples = Examples([_within(example, tagset.types) for example in given], nesting=tagger.inner_view is not None)
    allowed = [torch.from_numpy(view.allowed(tagset)) for view in examples.views()]
    found, first = [], 0
    for views in tagger.view_posteriors(examples.words):
        tokens = slice(first, first := first + len(views[0].emissions))
        pairs = zip(views, allowed, strict=True)
        found += token_spans(tagset, [view.constrain(own[tokens].to(view.emissions.device)) for view, own in pairs])
    return {
        entry.id: to_characters(
            [span for span in spans if not example.asked[span.start : span.end].any()],
            example.tokens_in(sentence),
        )
        for (sentence, entry), example, spans in zip(labelled, given, found, strict=True)
    }


def _within(example: Example, types: Sequence[str]) -> Example:
    """A span of a type that the tagger has not seen yet holds its tokens at O."""
    return replace(example.with_types(types), known=None, also_known=())
