"""The one renderer, which alone imports matplotlib."""
