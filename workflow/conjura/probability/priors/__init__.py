"""What priors share, and those that have no conjugate form."""
