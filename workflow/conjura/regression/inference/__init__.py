"""What can be asked of any posterior: contrasts, predictions, effects and means."""
