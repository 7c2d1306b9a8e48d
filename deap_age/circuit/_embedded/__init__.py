"""The DC and AC solvers in numba, and their sensitivities."""
