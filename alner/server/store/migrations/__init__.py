"""Bringing what earlier releases stored up to date."""
