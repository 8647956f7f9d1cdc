"""Reports of how work went, and what they add up to."""
