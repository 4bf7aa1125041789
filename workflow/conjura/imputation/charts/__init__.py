"""The charts of an imputation."""
