"""Users' statements and their plans."""
