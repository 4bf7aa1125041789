"""From cells to typed columns. What has two readings becomes a doubt."""
