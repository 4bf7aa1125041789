"""The classical fits that each study shows beside its own."""
