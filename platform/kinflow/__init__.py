"""kinflow: a streaming feature platform for social networks."""
