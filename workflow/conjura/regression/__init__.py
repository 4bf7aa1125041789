"""Regression: its settings, engines, result, charts and study."""
