"""Reading a table's pages and rows."""
