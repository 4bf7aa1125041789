"""Studies of one proportion, mean or rate, of a classifier, and of the distributions."""
