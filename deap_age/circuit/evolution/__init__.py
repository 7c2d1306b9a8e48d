"""The DEAP operators for circuits, and the default loop."""
