"""What shell calls say: their steps, their errors, and what mended them."""
