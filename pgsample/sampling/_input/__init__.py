"""Users' items, weights and arguments, in the forms that samplers compute with."""
