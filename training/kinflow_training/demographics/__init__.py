"""Age and gender models."""
