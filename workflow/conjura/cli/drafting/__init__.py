"""Studies proposed from the names and values of a file's columns."""
