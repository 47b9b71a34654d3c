"""On a shard: which rows of each view have changed, and their current values."""
