"""A design problem: its specification, and the file that states it."""
