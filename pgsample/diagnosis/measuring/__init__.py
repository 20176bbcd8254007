"""What a fix does to the user's queries: their plans and, if asked, their runs."""
