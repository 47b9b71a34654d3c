"""What a team would build instead."""
