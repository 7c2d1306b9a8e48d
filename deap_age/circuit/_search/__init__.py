"""The default circuit search, and NSGA-II over it."""
