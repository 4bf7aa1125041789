"""Generative classifiers and decisions."""
