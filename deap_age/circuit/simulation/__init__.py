"""Analyses of a circuit."""
