"""The friendship paradox, as in "Friendship Paradox and Hashtag Embedding in the Instagram Social Network"."""
