"""One result from the analyses of m completed tables."""
