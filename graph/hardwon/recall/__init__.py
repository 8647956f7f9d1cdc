"""Answering a task. Start at `recalling.py`, and see `weights.py` for the numbers behind a score."""
