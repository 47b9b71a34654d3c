"""Features: the state that shards keep, the scores derived from it, and how they reach Feast."""
