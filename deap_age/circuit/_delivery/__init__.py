"""From a winner to a circuit that one would build."""
