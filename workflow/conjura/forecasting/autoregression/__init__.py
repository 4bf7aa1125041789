"""The explicit autoregression, on the regression engine."""
