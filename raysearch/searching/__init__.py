"""A search from end to end: checking and planning it, running its stages, and finishing it."""
