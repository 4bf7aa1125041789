"""What the studies of a proportion, a rate and a mean share."""
