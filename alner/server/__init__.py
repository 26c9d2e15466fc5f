"""The annotation environment. Only the worker and the predictor load torch."""
