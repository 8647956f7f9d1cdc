"""Turning like episodes into methods and anti-patterns, and other tidying. Start at `passes.py`."""
