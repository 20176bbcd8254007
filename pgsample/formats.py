"""The output formats."""

SCHEMA_VERSION = 1
