"""One module per kind of study: settings in, findings out."""
