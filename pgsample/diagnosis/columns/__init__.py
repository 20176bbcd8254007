"""A column's figures and verdict, with ANALYZE's runs drawn or modelled."""
