"""The real number of distinct values, from a sample of pages."""
