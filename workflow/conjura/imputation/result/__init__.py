"""What the imputation functions return."""
