"""Growable containers over NumPy arrays."""
