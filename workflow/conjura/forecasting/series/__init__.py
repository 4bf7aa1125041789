"""From a table to series on a regular grid of times."""
