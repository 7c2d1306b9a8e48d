"""The search for neural networks, written once for both encodings."""
