"""Plans as people have them, in the form that EXPLAIN (FORMAT JSON) gives."""
