"""The process that holds a home: it commits events, drives the shards and publishes."""
