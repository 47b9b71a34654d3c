"""The HTTP API: lookups, events, the hashtag operations and status."""
