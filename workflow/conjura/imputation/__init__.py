"""Imputation: its settings, samplers, pooling, results, charts and studies."""
