"""Models beyond the Gaussian linear one, from a table to predictions, checks and saved fits."""
