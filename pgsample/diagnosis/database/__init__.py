"""Judging many tables within one budget, and against a baseline."""
