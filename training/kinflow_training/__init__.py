"""Models: how they are trained, stored and asked."""
