"""A gallery of distributions."""
