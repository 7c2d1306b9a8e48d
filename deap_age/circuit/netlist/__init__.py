"""SPICE decks: the text, its expression trees, and their elaboration to a flat circuit."""
