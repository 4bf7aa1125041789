"""The charts of distributions."""
