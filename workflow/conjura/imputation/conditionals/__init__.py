"""The model of one column given the others, and draws from it."""
