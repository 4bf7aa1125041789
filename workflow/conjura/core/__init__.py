"""What every layer may use: errors, limits, seeds, files, the allow-list and strict settings."""
