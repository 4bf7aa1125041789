"""Classification, with cross-validation."""
