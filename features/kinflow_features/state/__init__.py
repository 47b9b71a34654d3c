"""What one shard knows of its users and tags. Nothing here knows of Ray, Kafka or Feast."""
