"""Multiple imputation by conjugate draws, and pooling."""
