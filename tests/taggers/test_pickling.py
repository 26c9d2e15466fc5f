import pickle

import numpy as np
import pytest

from alner import AlnerError, registry
from alner.hints import HuggingFaceModel, Terms
from alner.taggers import Examples


@pytest.mark.parametrize("name", registry.taggers.built_in)
def test_a_model_that_has_been_used_can_be_pickled(name, demo, tiny, tiny_classifier, tmp_path):
    tagger = registry.taggers[name](**tiny[name] | ({"min_steps": 8} if "epochs" in tiny[name] else {}))
    label = demo[0].types[0]
    classifier = HuggingFaceModel(tiny_classifier, {"LOC": label}, cache_dir=tmp_path)
    tagger.use_hints([Terms([([{"LOWER": "the"}], label), ("/q.+/", label)]), classifier])
    tagger.fit(Examples.of(demo[0].take(range(12))), np.random.default_rng(0))
    texts = ["", *(sentence.text for sentence in demo[0].take(range(5)))]
    found = tagger.predict(texts)
    assert pickle.loads(pickle.dumps(tagger)).predict(texts) == found
    if not tagger.gives_probabilities:
        with pytest.raises(AlnerError, match="gives no probabilities"):
            tagger.predict(texts, probabilities=True)
        return
    for text, spans, entities in zip(texts, found, tagger.predict(texts, probabilities=True), strict=True):
        assert [entity[:4] for entity in entities] == [(*span, text[span.start : span.end]) for span in spans]
        assert all(0 < entity.probability <= 1 for entity in entities)
