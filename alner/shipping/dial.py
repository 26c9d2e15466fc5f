"""A model's dial: the recall and the precision that each way of decoding has on held-out labels."""

import numpy as np

from alner.certification.dial import Setting, require_reached, setting_for
from alner.certification.goal import MEASURES
from alner.corpus import Corpus
from alner.metrics.intervals import bootstrap
from alner.metrics.measures import matched
from alner.metrics.spans import judge
from alner.taggers import Tagger
from alner.taggers.decoding import Decoding, best_spans

_THRESHOLDS = (None, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002)
_MOST = 3000  # sentences


def measured_dial(model: Tagger, gold: Corpus) -> list[Setting]:
    """Try every setting on labels that the model has not learnt. One that gives no probabilities has none."""
    sentences = Corpus([sentence.alone() for sentence in gold if sentence.has_labels][:_MOST], gold.kind)
    if not model.gives_probabilities or model.kind != "spans" or not sentences.types:
        return []
    for hint in model.hints:
        hint.consult(sentences)
    posteriors = list(model.view_posteriors(sentences.words))
    settings = []
    for measure in MEASURES:
        for threshold in _THRESHOLDS:
            found = best_spans(model.fitted_tagset, posteriors, sentences, Decoding(threshold, measure == "masked"))
            judged = list(map(judge, sentences.documents, found))
            hits = np.array([len(matched(each.gold, each.predicted, each.text, measure)) for each in judged])
            misses = np.array([len(each.gold) for each in judged]) - hits
            recall, low, high = bootstrap(hits, misses, np.random.default_rng(0))
            right = sum(len({*each.gold} & {*each.predicted}) for each in judged)
            precision = right / max(sum(len(each.predicted) for each in judged), 1)
            shares = {"recall": recall, "low": low, "high": high, "precision": precision}
            settings.append({"measure": measure, "threshold": threshold} | {k: round(v, 4) for k, v in shares.items()})
    return settings


def set_recall(model: Tagger, recall: float, measure: str = "exact", test: Corpus | None = None) -> Setting:
    """Have a model find more entities, at the cost of precision, so that it has a wanted recall.

    Args:
        model: It is changed, and its `facts` say how.
        recall: The share of the entities that it is to find.
        measure: `exact`, or `masked` for redaction.
        test: Labelled text that it has not learnt. By default, the labels that `fit` has held out decide.

    Returns:
        The `recall` that it had on those labels, with its 95% interval from `low` to `high`, and its `precision`.

    Raises:
        AlnerError: If it was never tried on held-out labels, or no setting reaches that recall.
    """
    setting = setting_for(model.facts.get("dial", []) if test is None else measured_dial(model, test), recall, measure)
    require_reached(setting)
    apply(model, setting)
    return setting


def apply(model: Tagger, setting: Setting) -> None:
    """Have a model decode by one of its dial's settings."""
    model.decoding = Decoding(setting["threshold"], widens=setting["measure"] == "masked")
    model.facts = {**model.facts, "setting": setting}
