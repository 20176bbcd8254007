"""The parts of bench_fix. They share no code with the model that they judge."""
