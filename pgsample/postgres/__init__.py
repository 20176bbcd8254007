"""Connections, the catalog, page reads and a scratch server: the only place that speaks SQL."""

OLDEST_MAJOR = 14  # the first version that can read a range of pages
NEWEST_MAJOR = 19  # the last version that the tests have passed on
