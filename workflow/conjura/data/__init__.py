"""Files in, clean tables out."""
