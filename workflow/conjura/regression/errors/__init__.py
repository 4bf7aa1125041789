"""Errors that are not independent and equal: robust, clustered, serial and survey ones."""
