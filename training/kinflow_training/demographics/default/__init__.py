"""The default model: linear scores of whom a user follows and what they write, and labels nearby, under small MLPs."""
