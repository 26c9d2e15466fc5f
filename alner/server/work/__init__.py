"""The queue, its items and their leases: questions about text, which own no labels."""
