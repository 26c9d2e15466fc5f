"""How a project is doing, without a test set."""
