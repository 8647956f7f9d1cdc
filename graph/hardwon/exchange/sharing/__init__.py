"""Sharing memory through git, in files that are only ever added or blanked, so that any two branches merge."""
