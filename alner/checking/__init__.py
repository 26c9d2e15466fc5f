"""What is in labelled files, and what looks wrong with them."""
