"""Regressions sampled together with their missing values."""
