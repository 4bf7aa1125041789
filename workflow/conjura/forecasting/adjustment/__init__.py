"""What is taken out of a series before the automatic models see it, and put back after."""
