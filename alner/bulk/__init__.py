"""Tagging files of any size: in several processes, in order, and so that a killed job goes on where it was."""
