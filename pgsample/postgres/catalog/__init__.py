"""What the catalog says of tables, their columns and their statistics."""
