"""Where a record came from and what rests on it: lineage, impact, history and envelopes."""
