"""The study of a rate."""
