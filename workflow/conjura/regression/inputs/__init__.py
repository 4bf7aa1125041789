"""From a table to the rows that an engine fits."""
