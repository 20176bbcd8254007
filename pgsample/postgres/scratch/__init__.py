"""A throwaway server, for the demo and the tests."""
