"""Moved to `estimation`."""
