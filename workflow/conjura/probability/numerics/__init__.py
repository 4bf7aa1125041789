"""Densities, quantiles and quadrature on bare arrays."""
