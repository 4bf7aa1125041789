"""From a file to its header and cells, whatever the format."""
