"""What every kind of study shares."""
