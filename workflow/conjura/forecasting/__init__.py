"""Forecasting: its settings, forecasters, results, charts and study."""
