"""The conjura command."""
