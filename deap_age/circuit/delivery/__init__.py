"""Verification, files, plots and the schematic."""
