"""Reading a table until its real distinct counts are known."""
