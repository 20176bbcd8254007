"""What the planner expects from given statistics, how wrong that is, and what would mend it."""
