"""Places that records come from."""
