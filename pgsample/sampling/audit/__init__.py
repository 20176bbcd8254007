"""Statistical tests of samplers, and the guarantees that ours are tested for."""
