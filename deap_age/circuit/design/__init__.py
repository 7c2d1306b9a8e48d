"""One editable circuit on a bench's ports: its moves, its sizing and its snapping."""
