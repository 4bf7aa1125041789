"""Charts, tables and the report. They draw results and compute none."""
