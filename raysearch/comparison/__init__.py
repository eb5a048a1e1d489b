"""Several searchers and detectors on one split, with equal budgets and repeated seeds."""
