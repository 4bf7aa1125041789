"""A project's config. Nothing here imports a numeric library."""
