"""The formats in which captions are written, and read back to resume."""
