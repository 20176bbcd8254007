"""Samples of a table's rows: ANALYZE's own, and uniform ones."""
