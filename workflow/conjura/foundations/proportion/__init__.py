"""The study of a proportion."""
