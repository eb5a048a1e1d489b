"""The steps from a file to what a trial trains on, and their extraction into the cache. No Ray."""
