"""What the formats share: files as lines and records, checked offsets, tags, and what a format cannot hold."""
