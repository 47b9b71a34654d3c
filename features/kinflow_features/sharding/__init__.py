"""Splits the state among shards and passes their messages."""
