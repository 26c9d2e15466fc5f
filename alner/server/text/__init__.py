"""A project's text: uploads, repeats, and the samples that are drawn from it."""
