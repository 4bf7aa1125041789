"""The studies of a proportion, a mean and a rate."""
