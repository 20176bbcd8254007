"""Connections, snapshots, and the limits that they work within."""
