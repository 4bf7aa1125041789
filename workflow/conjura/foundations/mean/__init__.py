"""The study of a normal mean."""
