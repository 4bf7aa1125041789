"""The distributions that a response can have. Each is a small class on one engine."""
