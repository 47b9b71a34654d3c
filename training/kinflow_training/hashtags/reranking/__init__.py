"""The default recommender: gathers candidates, describes each, and ranks them with a small network."""
