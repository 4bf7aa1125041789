"""Autoregressions on the regression engine, and their automatic average."""
