"""Scores of predicted labels against gold labels."""

from alner.metrics.spans import Scores, TypeScores, evaluate, score_spans

__all__ = ["Scores", "TypeScores", "evaluate", "score_spans"]
