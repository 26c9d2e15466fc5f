from alner import Corpus


def marked(hint, *texts):
    """For each text, which must be one sentence, the hint's mentions with their types."""
    found = hint.find_spans(Corpus.from_texts(texts))
    pairs = [
        [(text[span.start : span.end], span.label) for span in spans] for text, spans in zip(texts, found, strict=True)
    ]
    return pairs if len(texts) > 1 else pairs[0]
