"""Settings as closed models. Nothing here imports a numeric library."""
