"""The automatic forecaster: an average of small autoregressions."""
