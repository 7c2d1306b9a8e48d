"""Benches, corners, measures, builds, checks and the objective."""
