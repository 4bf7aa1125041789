"""Where each result came from, and whether it still follows from it."""
