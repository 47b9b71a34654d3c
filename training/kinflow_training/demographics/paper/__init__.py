"""The recipes of "Large-scale Gender/Age Prediction of Tumblr Users". They score a snapshot."""
