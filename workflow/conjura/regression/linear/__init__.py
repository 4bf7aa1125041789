"""The Gaussian linear model, from a table to predictions and saved fits."""
