def marked(corpus):
    """Each document's text with its spans' texts and types, or with None if it is unlabelled."""
    return [
        (d.text, [(d.text[a:b], label) for a, b, label in d.spans] if any(s.has_labels for s in d.sentences) else None)
        for d in corpus.documents
    ]
