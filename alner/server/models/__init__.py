"""A project's hints, its model to start from, and its production models."""
