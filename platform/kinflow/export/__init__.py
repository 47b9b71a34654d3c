"""Current rows of a view as a file."""
