"""Why the estimates of a query are off."""
