"""The run folder: what a search was asked, its trials and its results. No Ray."""
