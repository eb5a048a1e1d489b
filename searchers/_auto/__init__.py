"""The default searcher."""
