"""The first table of a paper: each column summarised, by group."""
