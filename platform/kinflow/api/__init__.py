"""The HTTP API: lookups, the hashtag operations and status."""
