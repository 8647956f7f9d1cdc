"""Frozen models of what is stored and served."""
