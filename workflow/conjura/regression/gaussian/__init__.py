"""The exact posterior of a linear model with normal errors."""
