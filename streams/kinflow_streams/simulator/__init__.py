"""A seeded, simulated social network."""
