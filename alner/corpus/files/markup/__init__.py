"""The text that a reader sees in a web page, a Word file or a PDF."""
