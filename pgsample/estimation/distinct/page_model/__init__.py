"""The learned model behind `estimate_distinct`: a sample, its description, and a small network."""
