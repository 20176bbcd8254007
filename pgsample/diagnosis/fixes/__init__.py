"""Choosing the changes that a fix makes."""
