"""Feature views, and the way from shards to Feast."""
