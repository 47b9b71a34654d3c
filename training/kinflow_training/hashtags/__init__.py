"""Hashtag embeddings and recommendations."""
