"""Times whole workloads before and after each way of correcting their statistics."""
