"""What ANALYZE computes from a sample."""
