"""Feature views, their Feast repository, and lookups."""
