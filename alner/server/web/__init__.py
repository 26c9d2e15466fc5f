"""The HTTP API, and the pages, which use nothing else."""
