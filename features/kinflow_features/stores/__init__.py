"""Reads and writes online stores in Feast's own layouts."""
