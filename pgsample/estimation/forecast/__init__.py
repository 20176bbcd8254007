"""What ANALYZE would give, from a model of the column."""
