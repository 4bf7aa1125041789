"""Rolling-origin tests, and the baselines that a forecast has to beat."""
