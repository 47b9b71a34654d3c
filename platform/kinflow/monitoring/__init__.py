"""What a running pipeline says of itself, and the metrics and liveness that follow from it."""
