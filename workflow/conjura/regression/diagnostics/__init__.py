"""The checks of a fit."""
