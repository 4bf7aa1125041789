"""What the forecasting functions return."""
