"""The published optimisers and the baselines, one to a file."""
