"""Features from scratch, by tables and sparse products. It shares no state or update rule with the shards."""
