"""Changing, searching, comparing and exporting a project's labels."""
