"""All that is settled before any chain runs."""
