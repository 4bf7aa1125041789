"""Charts as data, their one renderer, tables and digits. Nothing here knows a subject."""
