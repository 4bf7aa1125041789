"""The one linear engine: design matrices, priors, posteriors and checks."""
