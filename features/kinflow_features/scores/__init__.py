"""Values that spread along follows."""
