"""Statements that change a database. Nothing else in the package writes to one."""
