"""Netlists as data, and reading and writing SPICE."""
