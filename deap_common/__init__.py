"""What both encodings and the runner need, so that it is written once. Import from its modules."""
