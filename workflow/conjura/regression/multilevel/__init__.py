"""The posterior of a model whose effects vary by group."""
