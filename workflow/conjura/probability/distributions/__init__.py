"""Distributions of observations, and of functions of random variables."""
