"""The conjugate priors and their predictives."""
