"""PostgreSQL's own generators and sampler, on positions alone."""
