"""Moves rows from the shards to the online store and to the history."""
