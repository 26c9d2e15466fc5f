"""A fine-tuned model as a plain token classifier for the transformers library, without its CRF."""

import copy
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import torch

from alner.corpus import Corpus
from alner.corpus.prediction import ScoredSpan
from alner.errors import AlnerError
from alner.shipping import measuring
from alner.shipping.cards import model_card
from alner.shipping.token_classifier import IN_IOB2, plain_encoder, plain_tagset
from alner.storage import new_folder, user_path, write_text
from alner.taggers import Tagger, TransformerCRF
from alner.taggers.encoders.pretrained import quiet

STRATEGY = "average"
"""The pipeline's `aggregation_strategy` that comes nearest to the tagger, which reads a word as its subwords' mean."""


def write_token_classifier(tagger: Tagger, folder: str | Path, *, test: Corpus | None = None) -> dict[str, float]:
    """Write a folder that `transformers.pipeline` loads, with a model card as `README.md`.

    Args:
        tagger: A `TransformerCRF` that has been fitted on spans.
        folder: A new or empty folder.
        test: Labelled text, of which only what is new to the model is scored. The default is its final fit's score.

    Returns:
        F1 `with_crf` and `without_crf`, or nothing if there are no figures.

    Raises:
        AlnerError: If the model is of another kind, or its encoder has no plain token classifier.
    """
    if not isinstance(tagger, TransformerCRF) or tagger.kind != "spans":
        raise AlnerError(
            "Only a fine-tuned model that finds entities can be written for Hugging Face. "
            "Make one with `alner fit --kind fine_tuned`, or package this one as a wheel."
        )
    if tagger.inner_view:
        raise AlnerError(
            "Hugging Face's pipeline gives one tag a token, and would lose the nested spans. Make a wheel."
        )
    if tagger.decoding.threshold is not None:
        raise AlnerError("Hugging Face's pipeline cannot keep a wanted recall. Write a wheel, or leave out `recall`.")
    test = measuring.fair_test(test, tagger)
    if (classifier := _Classifier.of(tagger)) is None:
        raise AlnerError(f"The token classifier for {tagger.encoder.name} has further layers. Write a wheel instead.")
    facts = {name: fact for name, fact in tagger.facts.items() if name in ("score", "f1_without_crf")}
    if test is not None:
        facts["score"] = measuring.score(tagger, test) | {"basis": "test"}
        facts["f1_without_crf"] = measuring.score(classifier, test)["f1"]
    with new_folder(user_path(folder)) as draft, quiet():
        classifier.model.save_pretrained(draft)
        classifier.tokenizer.save_pretrained(draft)
        write_text(draft / "README.md", model_card(tagger, facts | {"form": "huggingface", "strategy": STRATEGY}))
        for weights in draft.glob("*.safetensors"):  # the library leaves them readable by their owner alone
            shutil.copymode(draft / "README.md", weights)
    return (
        {"with_crf": facts["score"]["f1"], "without_crf": facts["f1_without_crf"]} if "f1_without_crf" in facts else {}
    )


def has_token_classifier(tagger: TransformerCRF) -> bool:
    """Whether its labels and its encoder allow one."""
    return _Classifier.of(tagger) is not None


def f1_without_crf(tagger: TransformerCRF, gold: Corpus) -> float | None:
    """Score the token classifier that would be written for a tagger, if there is one."""
    classifier = _Classifier.of(tagger)
    return measuring.score(classifier, gold)["f1"] if classifier else None


class _Classifier:
    """A token classifier at work in the library's own pipeline, as its users will have it."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = model
        self.tokenizer = tokenizer

    @classmethod
    def of(cls, tagger: TransformerCRF) -> "_Classifier | None":
        """None unless it finds flat spans, and has all the weights of the library's classifier for its encoder."""
        from transformers import AutoModelForTokenClassification

        if tagger.kind != "spans" or tagger.inner_view:
            return None
        body, weights = plain_encoder(tagger), tagger.weights()
        tagset = plain_tagset(tagger) if tagger.plain_weights else tagger.fitted_tagset
        names = [f"{IN_IOB2[role]}-{label}" if label else role for role, label in tagset.tags]
        config = copy.deepcopy(body.config)
        config.id2label = dict(enumerate(names))
        config.label2id = {name: names.index(name) for name in names}
        with quiet():
            model = AutoModelForTokenClassification.from_config(config).eval()
        state = {f"{model.base_model_prefix}.{name}": tensor for name, tensor in body.state_dict().items()}
        crfs_own = np.column_stack([weights["head.weight"], weights["head.bias"]])
        head = torch.tensor(tagger.plain_weights.get("head", crfs_own))
        state |= {"classifier.weight": head[:, :-1], "classifier.bias": head[:, -1]}
        if model.load_state_dict(state, strict=False).missing_keys:
            return None
        tokenizer = copy.deepcopy(tagger.encoder.tokenizer)
        tokenizer.model_max_length = tagger.encoder.subwords.framing.positions
        return cls(model, tokenizer)

    def find_spans(self, sentences: Corpus) -> list[list[ScoredSpan]]:
        from transformers import pipeline

        with quiet():
            tag = pipeline("token-classification", self.model, tokenizer=self.tokenizer, aggregation_strategy=STRATEGY)
            found: Any = tag([sentence.text for sentence in sentences])
        return [[ScoredSpan(e["start"], e["end"], e["entity_group"], e["score"]) for e in each] for each in found]
