"""Runs against a simulated annotator, and their folders. Only here are there hidden gold labels."""
