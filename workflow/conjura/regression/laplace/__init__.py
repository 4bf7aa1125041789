"""The posterior of any family: a normal approximation at the mode, checked and corrected."""
