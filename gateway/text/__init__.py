"""Small helpers for text, URLs and JSON values. No I/O."""
